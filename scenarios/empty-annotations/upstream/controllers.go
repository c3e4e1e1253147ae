package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type instanceReconciler struct {
	client.Client
	broker broker
	fixed  bool
}

func (r instanceReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var instance Instance
	if err := r.Get(ctx, request.NamespacedName, &instance); err != nil || instance.Status.Ready {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.broker.put(ctx, "/v2/service_instances/%s", instance.UID); err != nil {
		return ctrl.Result{}, err
	}
	// Read first, since the Bindings stop waiting as soon as the status is saved.
	var bindings BindingList
	if err := r.List(ctx, &bindings, client.InNamespace(instance.Namespace)); err != nil {
		return ctrl.Result{}, err
	}
	instance.Status.Ready = true
	if err := r.Status().Update(ctx, &instance); err != nil {
		return ctrl.Result{}, err
	}
	for _, binding := range bindings.Items {
		if binding.Spec.Instance == instance.Name && !binding.Status.Ready {
			r.trigger(ctx, &binding)
		}
	}
	return ctrl.Result{}, nil
}

// trigger spares a waiting Binding the rest of its back-off. It is only a hint, so it may fail.
func (r instanceReconciler) trigger(ctx context.Context, binding *Binding) {
	if r.fixed && binding.Annotations == nil {
		binding.Annotations = map[string]string{}
	}
	binding.Annotations[triggered] = time.Now().UTC().Format(time.RFC3339Nano)
	if err := r.Update(ctx, binding); err != nil {
		ctrl.LoggerFrom(ctx).Info("not triggered", "binding", binding.Name, "cause", err)
	}
}

const triggered = "reconciliationTriggered"

type bindingReconciler struct {
	client.Client
	broker broker
}

func (r bindingReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var binding Binding
	if err := r.Get(ctx, request.NamespacedName, &binding); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if _, found := binding.Annotations[triggered]; found {
		delete(binding.Annotations, triggered)
		return ctrl.Result{}, r.Update(ctx, &binding)
	}
	var instance Instance
	err := r.Get(ctx, types.NamespacedName{Namespace: binding.Namespace, Name: binding.Spec.Instance}, &instance)
	if client.IgnoreNotFound(err) != nil || binding.Status.Ready == instance.Status.Ready {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if instance.Status.Ready {
		err := r.broker.put(ctx, "/v2/service_instances/%s/service_bindings/%s", instance.UID, binding.UID)
		if err != nil {
			return ctrl.Result{}, err
		}
	}
	binding.Status.Ready = instance.Status.Ready
	return ctrl.Result{}, r.Status().Update(ctx, &binding)
}

func (r bindingReconciler) bindingsOf(ctx context.Context, instance client.Object) (requests []ctrl.Request) {
	var bindings BindingList
	if err := r.List(ctx, &bindings, client.InNamespace(instance.GetNamespace())); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "listing Bindings")
	}
	for _, binding := range bindings.Items {
		if binding.Spec.Instance == instance.GetName() {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&binding)})
		}
	}
	return requests
}

// broker is the URL of an Open Service Broker.
type broker string

func (b broker) put(ctx context.Context, path string, ids ...any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, string(b)+fmt.Sprintf(path, ids...), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
		return fmt.Errorf("the broker answered %s", response.Status)
	}
	return nil
}
