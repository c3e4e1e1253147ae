// An agent that answers each command, on either of the two Paho clients for Go.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net/url"
)

const (
	clientID = "go-agent"
	commands = "commands/#"
	replies  = "replies"
)

var (
	v5        = flag.Bool("v5", false, "use autopaho, not paho.mqtt.golang")
	qos       = flag.Uint("qos", 1, "for commands and replies")
	lasting   = flag.Bool("lasting", false, "keep the session between connections")
	keepAlive = flag.Uint("keep-alive", 30, "in seconds")
	websocket = flag.Bool("websocket", false, "connect over WebSocket")
)

func main() {
	flag.Parse()
	broker := &url.URL{Scheme: "tcp", Host: "127.0.0.1:" + flag.Arg(0)}
	if *websocket {
		broker.Scheme, broker.Path = "ws", "/mqtt"
	}
	connect := connectV3
	if *v5 {
		connect = connectV5
	}
	if err := connect(broker); err != nil {
		log.Fatal(err)
	}
	select {}
}

func reply(payload []byte) []byte {
	var command struct{ Name string }
	if json.Unmarshal(payload, &command) != nil || command.Name == "" {
		return []byte(`{"status":"refused"}`)
	}
	return []byte(`{"status":"ok"}`)
}
