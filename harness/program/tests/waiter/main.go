// Command waiter spends nearly all its time waiting. Its first argument says what it is: a client,
// a webhook, a hook or an agent. It keeps to what Go 1.16 has, so that old versions can build it.
package main

import (
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"time"
)

var (
	hangs    = flag.Bool("hangs", false, "never respond")
	database = flag.String("database", "", "an address that the hook needs to reach")
	calls    = flag.Int("calls", 300, "how many calls the client makes")
	url      = flag.String("url", "", "what the client calls")
	caFile   = flag.String("ca", "", "the CA of that server, which must then speak HTTP/2")
)

func main() {
	check(flag.CommandLine.Parse(os.Args[2:]))
	switch os.Args[1] {
	case "client":
		client()
	case "dialer":
		dialer()
	case "date":
		time.Sleep(time.Second)
		fmt.Println(time.Now().Unix())
	case "webhook":
		time.Sleep(20 * time.Second)
		serveWebhook()
	case "hook":
		time.Sleep(20 * time.Second)
		check(http.ListenAndServe(address(), slowly(sync)))
	case "agent":
		agent()
	}
}

func address() string {
	return "127.0.0.1:" + os.Getenv("CRASHLOOP_PORT")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
