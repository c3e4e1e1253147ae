package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var gateway Gateway
	if err := r.Get(ctx, request.NamespacedName, &gateway); err != nil || !gateway.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	recordCapacity(&gateway)

	var config corev1.ConfigMap
	if err := r.ensure(ctx, &gateway, &config, func() { config.Data = settings(&gateway) }); err != nil {
		return ctrl.Result{}, err
	}
	var account corev1.ServiceAccount
	if err := r.ensure(ctx, &gateway, &account, func() { account.AutomountServiceAccountToken = new(bool) }); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.report(ctx, &gateway)
}

// ensure creates or repairs a child, which has the name of its Gateway.
func (r reconciler) ensure(ctx context.Context, gateway *Gateway, child client.Object, fill func()) error {
	child.SetName(gateway.Name)
	child.SetNamespace(gateway.Namespace)
	_, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		fill()
		return ctrl.SetControllerReference(gateway, child, r.Scheme())
	})
	return err
}

func (r reconciler) report(ctx context.Context, gateway *Gateway) error {
	status := GatewayStatus{ObservedGeneration: gateway.Generation, Phase: "Configured", Routes: len(gateway.Spec.Routes)}
	if status.Routes == 0 {
		status.Phase = "Idle"
	}
	if gateway.Status == status {
		return nil
	}
	gateway.Status = status
	return client.IgnoreNotFound(r.Status().Update(ctx, gateway))
}
