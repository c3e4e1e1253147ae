// Command nested-webhook defaults and validates Queues, with nothing but the standard library.
//
// With -flaw=nested it panics behind three conditions on strings that only its code names: see
// forecast.go. With -flaw=none it is correct.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os/signal"
	"path/filepath"
	"syscall"
)

var isFlawed bool

type request struct {
	UID       string `json:"uid"`
	Operation string `json:"operation"`
	Object    *Queue `json:"object"`
	OldObject *Queue `json:"oldObject"`
}

type response struct {
	UID       string   `json:"uid"`
	Allowed   bool     `json:"allowed"`
	Status    *status  `json:"status,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	PatchType string   `json:"patchType,omitempty"`
	Patch     []byte   `json:"patch,omitempty"`
}

type status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

type review struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Request    *request  `json:"request,omitempty"`
	Response   *response `json:"response,omitempty"`
}

func serve(admit func(*request) response) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in review
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil || in.Request == nil || in.Request.Object == nil {
			http.Error(w, "expected an AdmissionReview of a Queue", http.StatusBadRequest)
			return
		}
		out := admit(in.Request)
		out.UID = in.Request.UID
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(review{APIVersion: in.APIVersion, Kind: in.Kind, Response: &out}); err != nil {
			log.Print(err)
		}
	}
}

func main() {
	flaw := flag.String("flaw", "none", "nested or none")
	port := flag.String("port", "9443", "where to listen on 127.0.0.1")
	certDir := flag.String("cert-dir", "/tmp/k8s-webhook-server/serving-certs", "holds tls.crt and tls.key")
	flag.Parse()
	if isFlawed = *flaw == "nested"; !isFlawed && *flaw != "none" {
		log.Fatalf("unknown flaw %q", *flaw)
	}

	mux := http.NewServeMux()
	mux.Handle("/mutate", serve(mutate))
	mux.Handle("/validate", serve(validate))
	certificate, key := filepath.Join(*certDir, "tls.crt"), filepath.Join(*certDir, "tls.key")
	told, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	server := &http.Server{Addr: "127.0.0.1:" + *port, Handler: mux}
	go func() {
		if err := server.ListenAndServeTLS(certificate, key); err != http.ErrServerClosed {
			log.Fatal(err)
		}
	}()
	<-told.Done()
	if err := server.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}
