// Package webhook defaults and validates Backups.
package webhook

import (
	"context"
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "example.com/backup-operator/api/v1"
)

// SetupBackupWebhookWithManager registers the webhooks, and with them the conversion.
func SetupBackupWebhookWithManager(mgr ctrl.Manager, flawed bool) error {
	return ctrl.NewWebhookManagedBy(mgr, &v1.Backup{}).
		WithDefaulter(&backupDefaulter{flawed: flawed}).
		WithValidator(&backupValidator{}).
		Complete()
}

type backupDefaulter struct {
	// flawed takes it for granted that a Backup has a retention.
	flawed bool
}

func (d *backupDefaulter) Default(_ context.Context, backup *v1.Backup) error {
	if backup.Spec.Paused == nil {
		backup.Spec.Paused = new(false)
	}
	if backup.Spec.Retention == nil && !d.flawed {
		backup.Spec.Retention = &v1.Retention{}
	}
	if backup.Spec.Retention.Days == 0 {
		backup.Spec.Retention.Days = 7
	}
	return nil
}

// backupValidator relies on the defaulter, which the API server calls first.
type backupValidator struct{}

func (*backupValidator) ValidateCreate(_ context.Context, backup *v1.Backup) (admission.Warnings, error) {
	if backup.Spec.Retention.Days > 365 {
		return nil, errors.New("copies are kept for a year at most")
	}
	return nil, nil
}

func (v *backupValidator) ValidateUpdate(ctx context.Context, old, backup *v1.Backup) (admission.Warnings, error) {
	if old.Spec.Volume != backup.Spec.Volume {
		return nil, errors.New("the volume cannot change")
	}
	return v.ValidateCreate(ctx, backup)
}

func (*backupValidator) ValidateDelete(_ context.Context, backup *v1.Backup) (admission.Warnings, error) {
	if *backup.Spec.Paused {
		return admission.Warnings{"its last copy may be old"}, nil
	}
	return nil, nil
}
