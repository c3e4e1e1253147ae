// The publish storm on the real CloudEvents SDK: ten goroutines send through one client.
//
// go.mod names the SDK as it was when the panic was reported, and fixed.mod the SDK with its fix:
//
//	go build -o buggy .
//	go build -o fixed -modfile fixed.mod .
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	cemqtt "github.com/cloudevents/sdk-go/protocol/mqtt_paho/v2"
	cloudevents "github.com/cloudevents/sdk-go/v2"
	"github.com/eclipse/paho.golang/paho"
	"github.com/google/uuid"
)

const topic = "sources/hub/clusters/edge/agentevents"

var (
	broker     = flag.String("broker", os.Getenv("CRASHLOOP_BROKER"), "the broker's host and port")
	publishers = flag.Int("publishers", 10, "how many goroutines share the client")
	interval   = flag.Duration("interval", time.Second, "how long each sleeps after a send")
	size       = flag.Int("size", 14000, "bytes of status in each event")
	preset     = flag.Bool("preset", false, "set properties on the publish template")
)

type status struct {
	Resource string `json:"resource"`
	Version  int    `json:"version"`
	Report   string `json:"report"`
}

func main() {
	flag.Parse()
	client, err := connect()
	if err != nil {
		log.Fatalf("cannot connect: %v", err)
	}
	start := make(chan struct{})
	for publisher := range *publishers {
		go publish(client, fmt.Sprintf("resource-%d", publisher), start)
	}
	close(start)
	select {}
}

// The SDK does not reconnect, so a lost connection ends the process, to be restarted as a pod is.
func connect() (cloudevents.Client, error) {
	conn, err := net.Dial("tcp", *broker)
	if err != nil {
		return nil, err
	}
	config := &paho.ClientConfig{
		ClientID:      "storm",
		Conn:          conn,
		OnClientError: func(err error) { log.Fatalf("lost the connection: %v", err) },
	}
	template := &paho.Publish{Topic: topic, QoS: 1}
	if *preset {
		expiry := uint32(3600)
		template.Properties = &paho.PublishProperties{MessageExpiry: &expiry}
	}
	protocol, err := cemqtt.New(context.Background(), config, cemqtt.WithPublish(template))
	if err != nil {
		return nil, err
	}
	return cloudevents.NewClient(protocol)
}

func publish(client cloudevents.Client, resource string, start <-chan struct{}) {
	report := strings.Repeat("x", *size)
	<-start
	for version := 1; ; version++ {
		event := cloudevents.NewEvent()
		event.SetID(uuid.New().String())
		event.SetSource("edge-agent")
		event.SetType("test.crashloop.status.update")
		event.SetTime(time.Now())
		event.SetExtension("clustername", "edge")
		event.SetExtension("originalsource", "hub")
		event.SetExtension("resourceid", resource)
		event.SetExtension("resourceversion", strconv.Itoa(version))
		event.SetExtension("sequenceid", uuid.New().String())
		if err := event.SetData(cloudevents.ApplicationJSON, status{resource, version, report}); err != nil {
			log.Fatalf("cannot encode the status: %v", err)
		}
		if result := client.Send(context.Background(), event); cloudevents.IsUndelivered(result) {
			log.Fatalf("cannot send: %v", result)
		}
		time.Sleep(*interval)
	}
}
