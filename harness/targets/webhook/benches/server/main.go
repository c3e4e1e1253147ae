// Command server is a validating webhook that allows everything, with nothing but net/http.
// It serves the certificate in -cert-dir, or else one of its own. GET /count gives its reviews so far.
package main

import (
	"crypto/tls"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

var reviews atomic.Int64

func validate(w http.ResponseWriter, r *http.Request) {
	reviews.Add(1)
	var review struct{ Request struct{ UID string } }
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	const reply = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":%q,"allowed":true}}`
	fmt.Fprintf(w, reply, review.Request.UID)
}

func main() {
	port := flag.String("port", "9443", "where to listen on 127.0.0.1")
	certDir := flag.String("cert-dir", "", "holds tls.crt and tls.key")
	flag.Parse()

	mux := http.NewServeMux()
	mux.HandleFunc("/validate", validate)
	mux.HandleFunc("/count", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reviews.Load()) })
	listener, err := net.Listen("tcp", "127.0.0.1:"+*port)
	if err != nil {
		log.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	if *certDir != "" {
		pair, err := tls.LoadX509KeyPair(*certDir+"/tls.crt", *certDir+"/tls.key")
		if err != nil {
			log.Fatal(err)
		}
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	server.StartTLS()
	select {}
}
