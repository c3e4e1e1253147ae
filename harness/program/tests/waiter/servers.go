package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type object = map[string]interface{}

// slowly takes a second and a half over each response.
func slowly(respond func(object) object) http.HandlerFunc {
	return func(writer http.ResponseWriter, request *http.Request) {
		var body object
		if err := json.NewDecoder(request.Body).Decode(&body); err != nil {
			http.Error(writer, "that is not JSON", http.StatusBadRequest)
			return
		}
		time.Sleep(1500 * time.Millisecond)
		if *hangs {
			time.Sleep(time.Hour)
		}
		writer.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(writer).Encode(respond(body))
	}
}

// serveWebhook lets its requests finish at SIGTERM.
func serveWebhook() {
	told, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	folder := os.Getenv("CRASHLOOP_CERT_DIR")
	server := &http.Server{Addr: address(), Handler: slowly(admit)}
	go func() {
		if err := server.ListenAndServeTLS(folder+"/tls.crt", folder+"/tls.key"); err != http.ErrServerClosed {
			check(err)
		}
	}()
	<-told.Done()
	check(server.Shutdown(context.Background()))
}

func admit(review object) object {
	request, _ := review["request"].(object)
	response := object{"uid": request["uid"], "allowed": true}
	return object{"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}
}

// sync makes a child only if it can reach its database.
func sync(request object) object {
	children := []object{}
	if connection, err := net.Dial("tcp", *database); err == nil {
		_ = connection.Close()
		children = append(children, object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "connected"}})
	}
	return object{"status": object{}, "children": children, "finalized": true}
}
