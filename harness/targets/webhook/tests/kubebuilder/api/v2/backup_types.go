// Package v2 holds the newer version of Backup, whose retention is a plain number of days.
package v2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"

	v1 "example.com/backup-operator/api/v1"
)

// BackupSpec says what to copy, and when.
type BackupSpec struct {
	Volume   string `json:"volume"`
	Paused   *bool  `json:"paused,omitempty"`
	KeepDays int32  `json:"keepDays,omitempty"`
}

// Backup copies a volume.
type Backup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              BackupSpec `json:"spec"`
}

// AddToScheme registers the types of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(schema.GroupVersion{Group: v1.GroupVersion.Group, Version: "v2"}, &Backup{})
	return nil
}

// DeepCopyObject implements runtime.Object.
func (in *Backup) DeepCopyObject() runtime.Object {
	out := *in
	in.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	if in.Spec.Paused != nil {
		out.Spec.Paused = new(*in.Spec.Paused)
	}
	return &out
}

// ConvertTo implements conversion.Convertible.
func (in *Backup) ConvertTo(hub conversion.Hub) error {
	out := hub.(*v1.Backup)
	out.ObjectMeta = in.ObjectMeta
	out.Spec = v1.BackupSpec{Volume: in.Spec.Volume, Paused: in.Spec.Paused}
	if in.Spec.KeepDays != 0 {
		out.Spec.Retention = &v1.Retention{Days: in.Spec.KeepDays}
	}
	return nil
}

// ConvertFrom implements conversion.Convertible.
func (in *Backup) ConvertFrom(hub conversion.Hub) error {
	from := hub.(*v1.Backup)
	in.ObjectMeta = from.ObjectMeta
	in.Spec = BackupSpec{Volume: from.Spec.Volume, Paused: from.Spec.Paused}
	if from.Spec.Retention != nil {
		in.Spec.KeepDays = from.Spec.Retention.Days
	}
	return nil
}
