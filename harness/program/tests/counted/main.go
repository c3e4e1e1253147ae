// A program whose coverage is known. It does what each connection's first line says.
package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"

	"example.com/counted/api"
	"example.com/counted/steps"
)

func main() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Getenv("CRASHLOOP_PORT"))
	if err != nil {
		panic(err)
	}
	go serve(listener)
	<-signals
	steps.ShutDown()
}

// Each block begins before the connection is closed, so none runs after the caller has gone on.
func serve(listener net.Listener) {
	for connection, _ := listener.Accept(); ; connection, _ = listener.Accept() {
		line, _ := bufio.NewReader(connection).ReadString('\n')
		fmt.Fprint(connection, api.Copy(api.Name(steps.Do(line))))
		connection.Close()
	}
}
