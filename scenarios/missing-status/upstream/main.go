// Command composite asks a sync hook what children and status each Site should have.
// Unless -fixed is given, it has metacontroller's nil map write for a reply with no status.
package main

import (
	"flag"
	"log"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	fixed := flag.Bool("fixed", false, "take an omitted status for an empty one")
	url := flag.String("hook", "", "the sync hook's URL")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		// The original had no such net, and died.
		Controller: config.Controller{RecoverPanic: new(false)},
	})
	check(err)
	check(ctrl.NewControllerManagedBy(manager).For(newSite()).Owns(&corev1.ConfigMap{}).
		Complete(reconciler{manager.GetClient(), hook(*url), *fixed}))
	check(manager.Start(ctrl.SetupSignalHandler()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
