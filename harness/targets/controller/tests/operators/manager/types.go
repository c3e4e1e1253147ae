package main

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Board is a list of notices, of which the first is published in a ConfigMap.
type Board struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Notices []string `json:"notices,omitempty"`
		// Refresh cannot be decoded from just any string, so the schema must hold it to a form.
		Refresh *metav1.Duration `json:"refresh,omitempty"`
	} `json:"spec"`
	Status struct {
		Phase  string `json:"phase,omitempty"`
		Visits int    `json:"visits,omitempty"`
	} `json:"status"`
}

// BoardList is a list of Boards.
type BoardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Board `json:"items"`
}

func (in Board) DeepCopyObject() runtime.Object {
	in.ObjectMeta = *in.ObjectMeta.DeepCopy()
	in.Spec.Notices, in.Spec.Refresh = slices.Clone(in.Spec.Notices), in.Spec.Refresh.DeepCopy()
	return &in
}

func (in BoardList) DeepCopyObject() runtime.Object {
	in.Items = slices.Clone(in.Items)
	for index, item := range in.Items {
		in.Items[index] = *item.DeepCopyObject().(*Board)
	}
	return &in
}

// validator denies a Board with no notices.
type validator struct{}

func (validator) ValidateCreate(_ context.Context, board *Board) (admission.Warnings, error) {
	if len(board.Spec.Notices) == 0 {
		return nil, errors.New("a Board needs a notice")
	}
	return nil, nil
}

func (v validator) ValidateUpdate(ctx context.Context, _, board *Board) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, board)
}

func (validator) ValidateDelete(context.Context, *Board) (admission.Warnings, error) {
	return nil, nil
}
