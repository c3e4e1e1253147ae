package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	annotationAccessLog = "gateways.example/access-log"
	annotationProfile   = "gateways.example/profile"
	annotationTracing   = "gateways.example/tracing"
	annotationRollout   = "gateways.example/rollout"
	annotationPriority  = "gateways.example/priority"
	annotationQuota     = "gateways.example/quota"

	labelEnvironment = "gateways.example/environment"
	labelExposure    = "gateways.example/exposure"
	labelPool        = "gateways.example/pool"
	labelTenancy     = "gateways.example/tenancy"
)

// Gateway is a reverse proxy.
type Gateway struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              GatewaySpec   `json:"spec"`
	Status            GatewayStatus `json:"status"`
}

// GatewaySpec is what its author asks for.
type GatewaySpec struct {
	Hostname string `json:"hostname,omitempty"`
	Port     int64  `json:"port,omitempty"`
	Workers  int64  `json:"workers,omitempty"`
	Protocol string `json:"protocol,omitempty"`
	Balancer string `json:"balancer,omitempty"`
	LogLevel string `json:"logLevel,omitempty"`
	Compress bool   `json:"compress,omitempty"`
	TLS      struct {
		SecretName string `json:"secretName,omitempty"`
		Ciphers    string `json:"ciphers,omitempty"`
	} `json:"tls,omitzero"`
	Limits struct {
		Connections    int64 `json:"connections,omitempty"`
		TimeoutSeconds int64 `json:"timeoutSeconds,omitempty"`
	} `json:"limits,omitzero"`
	Routes []Route `json:"routes,omitempty"`
}

// Route sends the requests under a prefix to a backend.
type Route struct {
	Prefix  string `json:"prefix"`
	Backend string `json:"backend"`
	Match   string `json:"match,omitempty"`
	Weight  int64  `json:"weight,omitempty"`
}

// GatewayStatus is what the operator has done.
type GatewayStatus struct {
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	Phase              string `json:"phase,omitempty"`
	Routes             int    `json:"routes,omitempty"`
}

// GatewayList is a list of Gateways.
type GatewayList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []Gateway `json:"items"`
}

func (in Gateway) DeepCopyObject() runtime.Object {
	in.ObjectMeta = *in.ObjectMeta.DeepCopy()
	in.Spec.Routes = slices.Clone(in.Spec.Routes)
	return &in
}

func (in GatewayList) DeepCopyObject() runtime.Object {
	in.Items = slices.Clone(in.Items)
	for index, item := range in.Items {
		in.Items[index] = *item.DeepCopyObject().(*Gateway)
	}
	return &in
}
