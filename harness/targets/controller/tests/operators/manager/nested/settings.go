package main

import (
	"fmt"
	"strconv"
	"strings"
)

// settings is the proxy's configuration.
func settings(gateway *Gateway) map[string]string {
	spec := gateway.Spec
	all := map[string]string{
		"listen":    fmt.Sprintf("%s://%s:%d", spec.Protocol, spec.Hostname, spec.Port),
		"workers":   strconv.FormatInt(workers(gateway), 10),
		"limits":    fmt.Sprintf("%d %ds", spec.Limits.Connections, spec.Limits.TimeoutSeconds),
		"balancer":  spec.Balancer,
		"compress":  strconv.FormatBool(spec.Compress),
		"verbosity": strconv.Itoa(verbosity(gateway)),
		"routes":    routes(spec.Routes),
	}
	if spec.TLS.SecretName != "" {
		all["tls"] = spec.TLS.SecretName + " " + oldestTLS(spec.TLS.Ciphers)
	}
	if gateway.Annotations[annotationAccessLog] == "enabled" {
		all["log"] = "/dev/stdout"
	}
	if _, ok := gateway.Annotations[annotationTracing]; ok {
		all["spans"] = "1"
	}
	return all
}

func workers(gateway *Gateway) int64 {
	count := max(gateway.Spec.Workers, 1)
	switch gateway.Annotations[annotationProfile] {
	case "throughput":
		return count * 4
	case "frugal":
		return 1
	}
	return count
}

func verbosity(gateway *Gateway) int {
	switch gateway.Spec.LogLevel {
	case "trace":
		return 4
	case "debug":
		return 3
	case "quiet":
		return 0
	}
	if gateway.Labels[labelEnvironment] == "staging" {
		return 2
	}
	return 1
}

func oldestTLS(ciphers string) string {
	switch ciphers {
	case "modern":
		return "1.3"
	case "legacy":
		return "1.0"
	}
	return "1.2"
}

func routes(all []Route) string {
	var lines strings.Builder
	for _, route := range all {
		operator := "^"
		switch route.Match {
		case "exact":
			operator = "="
		case "regex":
			operator = "~"
		}
		fmt.Fprintf(&lines, "%s %q %q %d\n", operator, route.Prefix, route.Backend, route.Weight)
	}
	return lines.String()
}
