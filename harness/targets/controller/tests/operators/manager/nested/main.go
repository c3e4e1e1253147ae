// Command nested is an operator for Gateways. Each gets a ConfigMap and a ServiceAccount.
//
// With -flaw=nested it panics behind three conditions on strings that only its code names: see
// capacity.go. With -flaw=none it is correct.
package main

import (
	"flag"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var isFlawed bool

func main() {
	flaw := flag.String("flaw", "none", "nested or none")
	flag.Parse()
	if isFlawed = *flaw == "nested"; !isFlawed && *flaw != "none" {
		log.Fatalf("unknown flaw %q", *flaw)
	}
	ctrl.SetLogger(zap.New())

	version := schema.GroupVersion{Group: "gateways.example", Version: "v1"}
	scheme.Scheme.AddKnownTypes(version, &Gateway{}, &GatewayList{})
	metav1.AddToGroupVersion(scheme.Scheme, version)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	check(err)
	check(ctrl.NewControllerManagedBy(manager).
		For(&Gateway{}).
		Owns(&corev1.ConfigMap{}).
		Owns(&corev1.ServiceAccount{}).
		Complete(reconciler{manager.GetClient()}))
	check(manager.Start(ctrl.SetupSignalHandler()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
