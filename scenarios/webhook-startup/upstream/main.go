// Command webhook-startup registers its webhooks once its certificates are ready, by which time
// its manager is running. go.mod builds it on controller-runtime v0.6.1, and fixed.mod on v0.6.4.
package main

import (
	"context"
	"flag"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// reservedKey refuses a ConfigMap that holds the key.
type reservedKey struct {
	key     string
	decoder *admission.Decoder
}

func (r *reservedKey) InjectDecoder(decoder *admission.Decoder) error {
	r.decoder = decoder
	return nil
}

func (r *reservedKey) Handle(_ context.Context, request admission.Request) admission.Response {
	var configMap corev1.ConfigMap
	if err := r.decoder.Decode(request, &configMap); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if _, found := configMap.Data[r.key]; found {
		return admission.Denied(r.key + " is reserved")
	}
	return admission.Allowed("")
}

// awaitCertificate stands for a certificate controller, which runs under the manager.
func awaitCertificate(folder string, ready chan<- struct{}) manager.RunnableFunc {
	return func(stop <-chan struct{}) error {
		for {
			if _, err := os.Stat(filepath.Join(folder, "tls.crt")); err == nil {
				close(ready)
				return nil
			}
			select {
			case <-stop:
				return nil
			case <-time.After(100 * time.Millisecond):
			}
		}
	}
}

func main() {
	port := flag.Int("port", 9443, "where to serve the webhooks")
	certDir := flag.String("cert-dir", filepath.Join(os.TempDir(), "k8s-webhook-server", "serving-certs"), "holds tls.crt and tls.key")
	flag.Parse()
	runtimelog.SetLogger(zap.New())

	mgr, err := manager.New(config.GetConfigOrDie(), manager.Options{
		Host: "127.0.0.1", Port: *port, CertDir: *certDir, MetricsBindAddress: "0",
	})
	if err != nil {
		log.Fatal(err)
	}
	certified := make(chan struct{})
	if err := mgr.Add(awaitCertificate(*certDir, certified)); err != nil {
		log.Fatal(err)
	}
	go func() {
		<-certified
		for _, key := range []string{"parent", "children", "owner", "quota", "policy"} {
			mgr.GetWebhookServer().Register("/validate-"+key, &admission.Webhook{Handler: &reservedKey{key: key}})
		}
	}()
	if err := mgr.Start(signals.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
