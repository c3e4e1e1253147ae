package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Instance is a service that the broker provisions.
type Instance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Plan string `json:"plan"`
	} `json:"spec"`
	Status Status `json:"status"`
}

// Binding gives access to an Instance.
type Binding struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Instance string `json:"instance"`
	} `json:"spec"`
	Status Status `json:"status"`
}

// Status is the same for both kinds.
type Status struct {
	Ready bool `json:"ready"`
}

// InstanceList is a list of Instances.
type InstanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Instance `json:"items"`
}

// BindingList is a list of Bindings.
type BindingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Binding `json:"items"`
}

func (in Instance) DeepCopyObject() runtime.Object {
	in.ObjectMeta = *in.ObjectMeta.DeepCopy()
	return &in
}

func (in Binding) DeepCopyObject() runtime.Object {
	in.ObjectMeta = *in.ObjectMeta.DeepCopy()
	return &in
}

func (in InstanceList) DeepCopyObject() runtime.Object {
	in.Items = deepCopies(in.Items)
	return &in
}

func (in BindingList) DeepCopyObject() runtime.Object {
	in.Items = deepCopies(in.Items)
	return &in
}

func deepCopies[T interface{ DeepCopyObject() runtime.Object }](items []T) (copies []T) {
	for _, item := range items {
		copies = append(copies, *any(item.DeepCopyObject()).(*T))
	}
	return copies
}
