package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func newSite() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "sites.example/v1", "kind": "Site"}}
}

type reconciler struct {
	client.Client
	hook  hook
	fixed bool
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	site := newSite()
	if err := r.Get(ctx, request.NamespacedName, site); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	wanted, err := r.hook.sync(ctx, site.Object)
	if err != nil {
		return ctrl.Result{}, err
	}
	// Of two children with one name, the last counts.
	children := map[string]map[string]string{}
	for _, child := range wanted.Children {
		children[site.GetName()+"."+child.Name] = child.Data
	}
	for name, data := range children {
		if err := r.ensureChild(ctx, site, name, data); err != nil {
			return ctrl.Result{}, err
		}
	}
	return ctrl.Result{}, client.IgnoreNotFound(r.updateStatus(ctx, site, wanted.Status))
}

func (r reconciler) ensureChild(ctx context.Context, site client.Object, name string, data map[string]string) error {
	child := &corev1.ConfigMap{}
	child.Namespace, child.Name = site.GetNamespace(), name
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() error {
		child.Data = data
		return ctrl.SetControllerReference(site, child, r.Scheme())
	})
	return err
}

func (r reconciler) updateStatus(ctx context.Context, synced client.Object, status map[string]any) error {
	if r.fixed && status == nil {
		status = map[string]any{}
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		site := newSite()
		if err := r.Get(ctx, client.ObjectKeyFromObject(synced), site); err != nil {
			return err
		}
		site.Object["status"] = status
		// A nil map passes this function's test for a map, so it allocates none.
		if err := unstructured.SetNestedField(site.Object, synced.GetGeneration(), "status", "observedGeneration"); err != nil {
			return err
		}
		return r.Status().Update(ctx, site)
	})
}
