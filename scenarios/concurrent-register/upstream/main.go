// Command concurrent-register sets up six webhook types, each on a goroutine of its own, before it
// starts its manager. go.mod builds it on controller-runtime v0.6.1, and fixed.mod on v0.6.4.
package main

import (
	"context"
	"flag"
	"log"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client/config"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

var components = []string{"core", "portal", "registry", "jobs", "scanner", "notary"}

func allow(context.Context, admission.Request) admission.Response {
	return admission.Allowed("")
}

func setUp(server *webhook.Server, component string) {
	for _, verb := range []string{"/mutate-", "/validate-"} {
		server.Register(verb+component, &admission.Webhook{Handler: admission.HandlerFunc(allow)})
	}
}

func main() {
	port := flag.Int("port", 9443, "where to serve the webhooks")
	flag.Parse()
	runtimelog.SetLogger(zap.New())

	mgr, err := manager.New(config.GetConfigOrDie(), manager.Options{
		Host: "127.0.0.1", Port: *port, MetricsBindAddress: "0",
	})
	if err != nil {
		log.Fatal(err)
	}
	server := mgr.GetWebhookServer()
	var group sync.WaitGroup
	for _, component := range components {
		group.Add(1)
		go func() {
			defer group.Done()
			setUp(server, component)
		}()
	}
	group.Wait()
	if err := mgr.Start(signals.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
