// Command catalog provisions Instances through a service broker, and binds Bindings to them.
// Unless -fixed is given, it has the nil map write of service-catalog 0.3.0.
package main

import (
	"flag"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	fixed := flag.Bool("fixed", false, "allocate a Binding's annotations before writing to them")
	url := flag.String("broker", "", "the service broker's URL")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	version := schema.GroupVersion{Group: "catalog.example", Version: "v1"}
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(version, &Instance{}, &InstanceList{}, &Binding{}, &BindingList{})
	metav1.AddToGroupVersion(scheme, version)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:  scheme,
		Metrics: metricsserver.Options{BindAddress: "0"},
		// The original had no such net, and died.
		Controller: config.Controller{RecoverPanic: new(false)},
	})
	check(err)

	instances := instanceReconciler{manager.GetClient(), broker(*url), *fixed}
	check(ctrl.NewControllerManagedBy(manager).For(&Instance{}).Complete(instances))
	bindings := bindingReconciler{manager.GetClient(), broker(*url)}
	check(ctrl.NewControllerManagedBy(manager).For(&Binding{}).
		Watches(&Instance{}, handler.EnqueueRequestsFromMapFunc(bindings.bindingsOf)).
		Complete(bindings))
	check(manager.Start(ctrl.SetupSignalHandler()))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
