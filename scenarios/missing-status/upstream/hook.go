package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// reply is what the hook wants. An absent or null status decodes to a nil map.
type reply struct {
	Status   map[string]any `json:"status"`
	Children []struct {
		Name string            `json:"name"`
		Data map[string]string `json:"data"`
	} `json:"children"`
}

// hook is the URL of a sync hook.
type hook string

func (h hook) sync(ctx context.Context, parent map[string]any) (wanted reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	body, err := json.Marshal(map[string]any{"parent": parent})
	if err != nil {
		return wanted, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(h), bytes.NewReader(body))
	if err != nil {
		return wanted, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return wanted, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return wanted, fmt.Errorf("the hook answered %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&wanted)
	return wanted, err
}
