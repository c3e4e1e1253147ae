package main

import (
	"context"
	"log"
	"net/url"
	"time"

	"github.com/eclipse/paho.golang/autopaho"
	"github.com/eclipse/paho.golang/paho"
)

func connectV5(broker *url.URL) error {
	ctx := context.Background()
	var manager *autopaho.ConnectionManager
	started := make(chan struct{})
	// Publish would fail while the connection is down, and the command would count as handled.
	answer := func(command paho.PublishReceived) (bool, error) {
		<-started
		message := &paho.Publish{Topic: replies, QoS: byte(*qos), Payload: reply(command.Packet.Payload)}
		return true, manager.PublishViaQueue(ctx, &autopaho.QueuePublish{Publish: message})
	}
	subscribe := func(manager *autopaho.ConnectionManager) {
		wanted := []paho.SubscribeOptions{{Topic: commands, QoS: byte(*qos)}}
		if _, err := manager.Subscribe(ctx, &paho.Subscribe{Subscriptions: wanted}); err != nil {
			log.Print("not subscribed: ", err)
		}
	}
	config := autopaho.ClientConfig{
		ServerUrls:       []*url.URL{broker},
		KeepAlive:        uint16(*keepAlive),
		ReconnectBackoff: autopaho.NewConstantBackoff(time.Second),
		OnConnectionUp:   func(manager *autopaho.ConnectionManager, _ *paho.Connack) { go subscribe(manager) },
		ClientConfig: paho.ClientConfig{
			ClientID:          clientID,
			OnPublishReceived: []func(paho.PublishReceived) (bool, error){answer},
		},
	}
	if *lasting {
		config.SessionExpiryInterval = 3600
	}
	manager, err := autopaho.NewConnection(ctx, config)
	close(started)
	return err
}
