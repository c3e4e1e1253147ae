// Command gate allows every request of fixtures/pods.yaml, with one flaw to order or none: gate [FLAW].
package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var certificate atomic.Pointer[tls.Certificate]

func has(flaw string) bool {
	return len(os.Args) > 1 && os.Args[1] == flaw
}

func load() {
	folder := os.Getenv("CRASHLOOP_CERT_DIR")
	if pair, err := tls.LoadX509KeyPair(folder+"/tls.crt", folder+"/tls.key"); err == nil {
		certificate.Store(&pair)
	}
}

func served() []byte {
	return certificate.Load().Certificate[0]
}

func reload() {
	switch {
	case has("never-reloads"):
	case has("reloads-once"):
		// As a watch on the file does, whose inode a renewal removes.
		for first := served(); bytes.Equal(served(), first); load() {
			time.Sleep(100 * time.Millisecond)
		}
	default:
		for range time.Tick(5 * time.Minute) {
			load()
		}
	}
}

func countForever() {
	for n := 0; n >= 0; n = (n + 1) % 7 {
	}
}

var spinning = make(chan struct{})

// Only init can tie the main goroutine to the process's first thread.
func init() {
	if has("spins-beside-reads") {
		runtime.LockOSThread()
	}
}

// The thread is then always runnable, though it hardly leaves the kernel.
func readForever() {
	zeros, _ := os.Open("/dev/zero")
	for buffer := make([]byte, 1<<18); ; {
		zeros.Read(buffer)
	}
}

func lockTwice() {
	var lock sync.Mutex
	lock.Lock()
	lock.Lock()
}

// It ends as soon as the API server hangs up.
func awaitQuota(ctx context.Context) {
	<-ctx.Done()
}

func allow(w http.ResponseWriter, r *http.Request) {
	var review struct {
		APIVersion string
		Request    struct{ UID, Operation string }
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch operation := review.Request.Operation; {
	case has("spins") && operation == "DELETE":
		countForever()
	case has("spins-beside-reads") && operation == "DELETE":
		close(spinning)
		countForever()
	case has("blocks") && operation == "DELETE":
		lockTwice()
	case has("blocks") && operation == "UPDATE":
		awaitQuota(r.Context())
	}
	response := map[string]any{"uid": review.Request.UID, "allowed": true}
	json.NewEncoder(w).Encode(map[string]any{"apiVersion": review.APIVersion, "kind": "AdmissionReview", "response": response})
}

func main() {
	load()
	go reload()
	server := &http.Server{
		Addr:    "127.0.0.1:" + os.Getenv("CRASHLOOP_PORT"),
		Handler: http.HandlerFunc(allow),
		TLSConfig: &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate.Load(), nil },
		},
	}
	if has("spins-beside-reads") {
		go server.ListenAndServeTLS("", "")
		<-spinning
		readForever()
	}
	told, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	drained := make(chan error)
	go func() {
		<-told.Done()
		drained <- server.Shutdown(context.Background())
	}()
	if err := server.ListenAndServeTLS("", ""); err != http.ErrServerClosed {
		log.Fatal(err)
	}
	// ListenAndServeTLS returns as soon as the shutdown begins.
	if !has("returns-early") {
		<-drained
	}
}
