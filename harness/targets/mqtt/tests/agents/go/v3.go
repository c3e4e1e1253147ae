package main

import (
	"log"
	"net/url"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

func connectV3(broker *url.URL) error {
	options := mqtt.NewClientOptions().
		AddBroker(broker.String()).
		SetClientID(clientID).
		SetCleanSession(!*lasting).
		SetKeepAlive(time.Duration(*keepAlive) * time.Second).
		SetConnectRetry(true).
		SetConnectRetryInterval(time.Second).
		// Each handler gets a goroutine, so that it may wait.
		SetOrderMatters(false)
	// Queued commands come before the subscription is made again, so this is the default handler.
	options.SetDefaultPublishHandler(func(client mqtt.Client, command mqtt.Message) {
		// The command is acknowledged when this returns.
		token := client.Publish(replies, byte(*qos), false, reply(command.Payload()))
		if token.Wait(); token.Error() != nil {
			log.Print("no reply: ", token.Error())
		}
	})
	options.SetOnConnectHandler(func(client mqtt.Client) {
		client.Subscribe(commands, byte(*qos), nil)
	})
	token := mqtt.NewClient(options).Connect()
	token.Wait()
	return token.Error()
}
