// Command manager is an operator for Boards, shaped as kubebuilder scaffolds one: leader election,
// probes on 8081, webhooks on 9443 with HTTP/2 off, and metrics. -flaw gives it one flaw.
package main

import (
	"crypto/tls"
	"flag"
	"log"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	flaw := flag.String("flaw", "", "one of the flaws in flaws.go")
	pause := flag.Duration("pause", 0, "how long to wait after an error, in place of the usual back-off")
	period := flag.Duration("period", 0, "how often to look at each Board again")
	portless := flag.Bool("portless", false, "serve no webhooks, probes or metrics, so that copies can run side by side")
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseDevMode(true)))

	version := schema.GroupVersion{Group: "boards.example", Version: "v1"}
	scheme.Scheme.AddKnownTypes(version, &Board{}, &BoardList{})
	metav1.AddToGroupVersion(scheme.Scheme, version)
	withoutHTTP2 := func(config *tls.Config) { config.NextProtos = []string{"http/1.1"} }
	options := ctrl.Options{
		Client:                  client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}}}},
		LeaderElection:          true,
		LeaderElectionID:        "boards.example",
		LeaderElectionNamespace: "default",
		HealthProbeBindAddress:  "127.0.0.1:8081",
		Metrics:                 metricsserver.Options{BindAddress: "127.0.0.1:8080"},
		WebhookServer:           webhook.NewServer(webhook.Options{Host: "127.0.0.1", TLSOpts: []func(*tls.Config){withoutHTTP2}}),
	}
	if *portless {
		options.HealthProbeBindAddress, options.Metrics.BindAddress = "0", "0"
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	check(err)
	check(reconciler{manager.GetClient(), manager.GetAPIReader(), Flaw(*flaw), *pause, *period}.setUp(manager))
	if !*portless {
		check(ctrl.NewWebhookManagedBy(manager, &Board{}).WithValidator(validator{}).Complete())
	}
	if Flaw(*flaw) == watchdog {
		go watch()
	}
	check(manager.AddHealthzCheck("healthz", healthz.Ping))
	check(manager.AddReadyzCheck("readyz", healthz.Ping))
	check(manager.Start(ctrl.SetupSignalHandler()))
}

// watch ends the process if it is held up for several seconds.
func watch() {
	for {
		began := time.Now()
		time.Sleep(time.Second)
		if time.Since(began) > 5*time.Second {
			panic("the watchdog has timed out")
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
