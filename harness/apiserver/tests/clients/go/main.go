// Command clients runs a controller-runtime manager as it comes, and exits 0 once it has done its work.
// With an argument, it tries that part of client-go instead.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const finalizer = "example.com/clients"

// reconciler gives each ConfigMap a Deployment, and marks the ConfigMap when that is ready.
type reconciler struct {
	client.Client
	recorder events.EventRecorder
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var parent corev1.ConfigMap
	if err := r.Get(ctx, request.NamespacedName, &parent); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if !parent.DeletionTimestamp.IsZero() {
		controllerutil.RemoveFinalizer(&parent, finalizer)
		return ctrl.Result{}, client.IgnoreNotFound(r.Update(ctx, &parent))
	}
	if controllerutil.AddFinalizer(&parent, finalizer) {
		return ctrl.Result{}, r.Update(ctx, &parent)
	}
	child := &appsv1.Deployment{ObjectMeta: named(parent.Name)}
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		if child.CreationTimestamp.IsZero() {
			child.Spec = deployment(parent.Name).Spec
		}
		return ctrl.SetControllerReference(&parent, child, r.Scheme())
	})
	if err != nil || child.Status.ReadyReplicas == 0 {
		return ctrl.Result{}, err
	}
	r.recorder.Eventf(&parent, nil, corev1.EventTypeNormal, "Ready", "Reconcile", "the child is ready")
	patch := client.StrategicMergeFrom(parent.DeepCopy())
	parent.Data = map[string]string{"ready": "true"}
	return ctrl.Result{}, r.Patch(ctx, &parent, patch)
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	config := ctrl.GetConfigOrDie()
	if len(os.Args) > 1 {
		parts := map[string]func(context.Context, *rest.Config) error{
			"exec": runCommands, "exec-twice": runCommandsTwice, "subresources": useSubresources,
		}
		check(os.Args[1], parts[os.Args[1]](ctx, config))
		fmt.Println("all done")
		return
	}
	manager, err := ctrl.NewManager(config, ctrl.Options{
		LeaderElection: true, LeaderElectionID: "clients", LeaderElectionNamespace: "default",
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	check("making the manager", err)
	check("making the controller", ctrl.NewControllerManagedBy(manager).
		For(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Secret{}, builder.OnlyMetadata).
		Complete(reconciler{manager.GetClient(), manager.GetEventRecorder("clients")}))
	go func() { check("running the manager", manager.Start(ctx)) }()

	user, err := client.New(config, client.Options{})
	check("making a client", err)
	check("reconciling", reconcileOnce(ctx, user))
	check("sending protobuf", compareEncodings(ctx, config, user))
	fmt.Println("all done")
}

func reconcileOnce(ctx context.Context, user client.Client) error {
	until := func(holds func() bool) error {
		return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
			return holds(), nil
		})
	}
	parent := &corev1.ConfigMap{ObjectMeta: named("parent")}
	key := client.ObjectKeyFromObject(parent)
	var recorded corev1.EventList
	return errors.Join(
		user.Create(ctx, parent),
		until(func() bool { return user.Get(ctx, key, parent) == nil && parent.Data["ready"] == "true" }),
		until(func() bool {
			return user.List(ctx, &recorded, client.MatchingFields{"reason": "Ready"}) == nil && len(recorded.Items) > 0
		}),
		user.Delete(ctx, parent, client.Preconditions{UID: &parent.UID}),
		until(func() bool { return apierrors.IsNotFound(user.Get(ctx, key, &appsv1.Deployment{})) }),
	)
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: "default"}
}

func check(doing string, err error) {
	if err != nil {
		log.Fatalf("%s: %v", doing, err)
	}
}
