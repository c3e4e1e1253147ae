package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

// client makes a call every two seconds, and fails if one takes longer than five.
func client() {
	transport := &http.Transport{ForceAttemptHTTP2: true}
	if *caFile != "" {
		pem, err := os.ReadFile(*caFile)
		check(err)
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem)
	}
	caller := http.Client{Transport: transport, Timeout: 5 * time.Second}
	for call := 0; call < *calls; call++ {
		time.Sleep(2 * time.Second)
		// Large enough to take several packets.
		response, err := caller.Post(*url, "text/plain", bytes.NewReader(make([]byte, 200<<10)))
		check(err)
		_, err = io.Copy(io.Discard, response.Body)
		check(err)
		// In Go 1.16.10, closing a body of HTTP/2 that was read to its end can report an error.
		_ = response.Body.Close()
		if *caFile != "" && response.ProtoMajor != 2 {
			log.Fatal("the server speaks ", response.Proto)
		}
	}
}

// dialer keeps trying to reach a Pod and a Service that are not there, for ten minutes.
func dialer() {
	for round := 0; round < 60; round++ {
		time.Sleep(10 * time.Second)
		for _, address := range []string{"127.0.3.7:9999", "db.shop.svc.invalid:80"} {
			_, err := net.DialTimeout("tcp", address, 5*time.Second)
			log.Print(err)
		}
	}
}
