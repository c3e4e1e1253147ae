package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
)

// command is one exec, and what it should give.
type command struct {
	pod, line           string
	hasInput, isTTY     bool
	stdout, stderr, err string
	exitCode            int
}

// runCommands runs each command with each of client-go's executors.
func runCommands(ctx context.Context, config *rest.Config) error {
	clients := kubernetes.NewForConfigOrDie(config)
	var failures []error
	for _, executor := range []string{"spdy", "websocket", "fallback"} {
		for _, want := range []command{
			{pod: "web", line: "cat /etc/role", stdout: "primary\n"},
			{pod: "web", line: "check", stdout: "out", stderr: "err", exitCode: 3},
			{pod: "web", line: "check", isTTY: true, hasInput: true, stdout: "outerr", exitCode: 3},
			{pod: "web", line: "check", hasInput: true, stdout: "out", stderr: "err", exitCode: 3},
			{pod: "web", line: "dump", stdout: strings.Repeat("x", 2<<20)},
			{pod: "web", line: "sync"},
			{pod: "absent", line: "sync", err: `pods "absent" not found`},
			{pod: "starting", line: "sync", err: `container not found ("main")`},
		} {
			if err := want.run(ctx, config, clients, executor); err != nil {
				failures = append(failures, fmt.Errorf("%s, %s in %s: %w", executor, want.line, want.pod, err))
			}
		}
	}
	log, err := clients.CoreV1().Pods("default").GetLogs("web", &corev1.PodLogOptions{}).DoRaw(ctx)
	if string(log) != "one\ntwo\n" {
		failures = append(failures, fmt.Errorf("the log is %q: %w", log, err))
	}
	return errors.Join(failures...)
}

// runCommandsTwice pauses for half of the program's time-out in between.
func runCommandsTwice(ctx context.Context, config *rest.Config) error {
	first := runCommands(ctx, config)
	time.Sleep(30 * time.Second)
	return errors.Join(first, runCommands(ctx, config))
}

func (want command) run(ctx context.Context, config *rest.Config, clients kubernetes.Interface, name string) error {
	url := clients.CoreV1().RESTClient().Post().Resource("pods").Namespace("default").Name(want.pod).
		SubResource("exec").VersionedParams(&corev1.PodExecOptions{
		Command: strings.Fields(want.line), Stdin: want.hasInput, Stdout: true, Stderr: true, TTY: want.isTTY,
	}, scheme.ParameterCodec).URL()
	spdy, err := remotecommand.NewSPDYExecutor(config, "POST", url)
	check("making the SPDY executor", err)
	websocket, err := remotecommand.NewWebSocketExecutor(config, "GET", url.String())
	check("making the WebSocket executor", err)
	fallback, err := remotecommand.NewFallbackExecutor(websocket, spdy, func(err error) bool {
		return err != nil && want.err != ""
	})
	check("making the fallback executor", err)
	executor := map[string]remotecommand.Executor{"spdy": spdy, "websocket": websocket, "fallback": fallback}[name]

	var stdout, stderr bytes.Buffer
	streams := remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr, Tty: want.isTTY}
	input := strings.NewReader(strings.Repeat("y", 1<<20))
	if want.isTTY {
		// A terminal's input never ends.
		streams.Stdin, _ = io.Pipe()
	} else if want.hasInput {
		streams.Stdin = input
	}
	err = executor.StreamWithContext(ctx, streams)
	var exit exec.CodeExitError
	if errors.As(err, &exit) {
		err = nil
	}
	switch {
	case want.err == "" && err != nil, want.err != "" && !strings.Contains(fmt.Sprint(err), want.err):
		return fmt.Errorf("the error is %v", err)
	case stdout.String() != want.stdout || stderr.String() != want.stderr || exit.Code != want.exitCode:
		return fmt.Errorf("it printed %.40q and %.40q, and exited with %d", stdout.String(), stderr.String(), exit.Code)
	case streams.Stdin == input && input.Len() > 0:
		return errors.New("some of its input was not read")
	}
	return nil
}
