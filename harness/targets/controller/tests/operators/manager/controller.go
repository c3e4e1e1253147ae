package main

import (
	"context"
	"crypto/rand"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const finalizer = "boards.example/unpublish"

type reconciler struct {
	client.Client
	live  client.Reader
	flaw  Flaw
	pause time.Duration
	// If set, each Board is looked at again after this long, and its status counts the times.
	period time.Duration
}

func (r reconciler) setUp(manager ctrl.Manager) error {
	informer, err := manager.GetCache().GetInformer(context.Background(), &Board{})
	if err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: r.deleted}); err != nil {
		return err
	}
	var options []builder.ForOption
	if r.period > 0 {
		// Otherwise each count would set off the next.
		options = append(options, builder.WithPredicates(predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
			return update.ObjectOld.(*Board).Status.Visits == update.ObjectNew.(*Board).Status.Visits
		}}))
	}
	// A page has the name of its Board. Only its deletion, or another notice, needs a repair.
	drifted := builder.WithPredicates(predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(update event.UpdateEvent) bool {
			return update.ObjectOld.(*corev1.ConfigMap).Data["notice"] != update.ObjectNew.(*corev1.ConfigMap).Data["notice"]
		},
	})
	needsLease := r.flaw != ignoresLease
	return ctrl.NewControllerManagedBy(manager).
		For(&Board{}, options...).
		Watches(&corev1.ConfigMap{}, &handler.EnqueueRequestForObject{}, drifted).
		WithOptions(controller.Options{NeedLeaderElection: &needsLease}).
		Complete(r)
}

func (r reconciler) deleted(object any) {
	if last, isTombstone := object.(cache.DeletedFinalStateUnknown); isTombstone && r.flaw != tombstone {
		object = last.Obj
	}
	ctrl.Log.Info("forgotten", "board", object.(*Board).Name)
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var board Board
	err := r.live.Get(ctx, request.NamespacedName, &board)
	switch {
	case err != nil:
		err = client.IgnoreNotFound(err)
	case board.DeletionTimestamp.IsZero():
		if err = r.publish(ctx, &board); err == nil && r.period > 0 {
			return r.visit(ctx, &board)
		}
	case r.flaw == protects && board.Annotations["boards.example/protected"] == "true":
	default:
		err = r.unpublish(ctx, &board)
	}
	switch {
	case r.flaw == spins:
		return ctrl.Result{RequeueAfter: time.Millisecond}, nil
	case r.isFlipping(&board) && err == nil:
		return ctrl.Result{RequeueAfter: 300 * time.Millisecond}, nil
	case r.flaw == neverRetries:
		return ctrl.Result{}, nil
	case r.pause > 0 && err != nil:
		return ctrl.Result{RequeueAfter: r.pause}, nil
	}
	return ctrl.Result{}, err
}

func (r reconciler) publish(ctx context.Context, board *Board) error {
	// With a finalizer, nothing is gone before the watch has told of it.
	if !r.flaw.leavesChildToCollector() && controllerutil.AddFinalizer(board, finalizer) {
		return r.Update(ctx, board)
	}
	if len(board.Spec.Notices) == 0 && r.flaw != indexesFirst {
		if err := client.IgnoreNotFound(r.Delete(ctx, page(board))); err != nil {
			return err
		}
		return r.report(ctx, board, "Empty")
	}
	if r.flaw == skipsStep {
		if board.Status.Phase == "Published" {
			return nil
		}
		if err := r.report(ctx, board, "Published"); err != nil {
			return err
		}
	}
	child := page(board)
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, child, func() error {
		child.Data = map[string]string{"notice": board.Spec.Notices[0]}
		if r.isFlipping(board) {
			child.Data["nonce"] = rand.Text()
		}
		if r.flaw.leavesChildToCollector() {
			return ctrl.SetControllerReference(board, child, r.Scheme())
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.report(ctx, board, "Published")
}

func (r reconciler) isFlipping(board *Board) bool {
	return r.flaw == flips || r.flaw == flipsAtFirst && time.Since(board.CreationTimestamp.Time) < 30*time.Second
}

func (r reconciler) visit(ctx context.Context, board *Board) (ctrl.Result, error) {
	if r.flaw == secondRequeue && time.Since(board.CreationTimestamp.Time) >= 2*r.period {
		panic("the history of " + board.Name + " is full")
	}
	board.Status.Visits++
	if err := r.Status().Update(ctx, board); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: r.period}, nil
}

func (r reconciler) unpublish(ctx context.Context, board *Board) error {
	if r.flaw != forgetsChild {
		err := r.Delete(ctx, page(board))
		if client.IgnoreNotFound(err) != nil || err != nil && r.flaw == needsChild {
			return err
		}
	}
	controllerutil.RemoveFinalizer(board, finalizer)
	return client.IgnoreNotFound(r.Update(ctx, board))
}

func (r reconciler) report(ctx context.Context, board *Board, phase string) error {
	if board.Status.Phase == phase {
		return nil
	}
	board.Status.Phase = phase
	return r.Status().Update(ctx, board)
}

func page(board *Board) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: board.Namespace, Name: board.Name}}
}
