// Package v1 holds the stored version of Backup, which is the hub of its conversions.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of the types in this package.
var GroupVersion = schema.GroupVersion{Group: "storage.example.com", Version: "v1"}

// Retention says how long copies are kept.
type Retention struct {
	Days int32 `json:"days,omitempty"`
}

// BackupSpec says what to copy, and when.
type BackupSpec struct {
	Volume    string     `json:"volume"`
	Paused    *bool      `json:"paused,omitempty"`
	Retention *Retention `json:"retention,omitempty"`
}

// Backup copies a volume.
type Backup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              BackupSpec `json:"spec"`
}

// BackupList is a list of Backups.
type BackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Backup `json:"items"`
}

// AddToScheme registers the types of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Backup{}, &BackupList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}

// Hub marks this version as the one that the others convert to.
func (*Backup) Hub() {}

// DeepCopyObject implements runtime.Object.
func (in *Backup) DeepCopyObject() runtime.Object {
	out := *in
	in.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	if in.Spec.Paused != nil {
		out.Spec.Paused = new(*in.Spec.Paused)
	}
	if in.Spec.Retention != nil {
		out.Spec.Retention = new(*in.Spec.Retention)
	}
	return &out
}

// DeepCopyObject implements runtime.Object.
func (in *BackupList) DeepCopyObject() runtime.Object {
	out := &BackupList{TypeMeta: in.TypeMeta, ListMeta: *in.ListMeta.DeepCopy()}
	for i := range in.Items {
		out.Items = append(out.Items, *in.Items[i].DeepCopyObject().(*Backup))
	}
	return out
}
