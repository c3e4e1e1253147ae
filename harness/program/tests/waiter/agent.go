package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"os"
	"time"
)

// agent answers each MQTT 3.1.1 message on jobs/# after a while, and is slow to reconnect.
func agent() {
	for {
		if connection, err := net.Dial("tcp", os.Getenv("CRASHLOOP_BROKER")); err == nil {
			serve(connection)
			_ = connection.Close()
		}
		if *hangs {
			time.Sleep(time.Hour)
		}
		time.Sleep(4 * time.Second)
	}
}

func serve(connection net.Conn) {
	send := func(kind byte, body string) {
		_, _ = connection.Write(append([]byte{kind, byte(len(body))}, body...))
	}
	send(0x10, "\x00\x04MQTT\x04\x02\x00\x00\x00\x06waiter")
	reader := bufio.NewReader(connection)
	for {
		kind, err := reader.ReadByte()
		if err != nil {
			return
		}
		length, err := binary.ReadUvarint(reader)
		if err != nil {
			return
		}
		if _, err := io.CopyN(io.Discard, reader, int64(length)); err != nil {
			return
		}
		switch kind >> 4 {
		case 2:
			send(0x82, "\x00\x01\x00\x06jobs/#\x00")
		case 3:
			time.AfterFunc(100*time.Millisecond, func() { send(0x30, "\x00\x04doneyes") })
		}
	}
}
