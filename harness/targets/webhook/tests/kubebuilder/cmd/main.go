// Command manager is an operator as kubebuilder scaffolds one: webhooks on 9443 with HTTP/2 off,
// probes on 8081, certificates under TMPDIR, and a controller. It listens on loopback only.
package main

import (
	"context"
	"crypto/tls"
	"flag"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	v1 "example.com/backup-operator/api/v1"
	v2 "example.com/backup-operator/api/v2"
	backupwebhook "example.com/backup-operator/internal/webhook"
)

func must(err error, doing string) {
	if err != nil {
		ctrl.Log.WithName("setup").Error(err, "unable to "+doing)
		os.Exit(1)
	}
}

func main() {
	enableHTTP2 := flag.Bool("enable-http2", false, "serve the webhooks over HTTP/2 too")
	flawed := flag.Bool("flawed", false, "panic on a Backup that has no retention")
	logging := zap.Options{Development: true}
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))

	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(v1.AddToScheme(scheme))
	utilruntime.Must(v2.AddToScheme(scheme))

	serving := webhook.Options{Host: "127.0.0.1"}
	if !*enableHTTP2 {
		serving.TLSOpts = append(serving.TLSOpts, func(c *tls.Config) { c.NextProtos = []string{"http/1.1"} })
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:                 scheme,
		Metrics:                metricsserver.Options{BindAddress: "0"},
		WebhookServer:          webhook.NewServer(serving),
		HealthProbeBindAddress: "127.0.0.1:8081",
	})
	must(err, "create the manager")

	idle := reconcile.Func(func(context.Context, ctrl.Request) (ctrl.Result, error) { return ctrl.Result{}, nil })
	must(ctrl.NewControllerManagedBy(mgr).For(&v1.Backup{}).Complete(idle), "create the controller")
	must(backupwebhook.SetupBackupWebhookWithManager(mgr, *flawed), "create the webhooks")
	must(mgr.AddHealthzCheck("healthz", healthz.Ping), "set up the health check")
	must(mgr.AddReadyzCheck("readyz", healthz.Ping), "set up the ready check")
	must(mgr.Start(ctrl.SetupSignalHandler()), "run the manager")
}
