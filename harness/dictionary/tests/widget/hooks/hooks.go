package hooks

import (
	"log"
	"strings"
)

var (
	tierKey = "acme.io/tier"
	tiers   = []string{"gold", "silver"}
	zones   = map[string]int{"north": 1, "south": 2}
)

//go:noinline
func Mode(labels map[string]string) int {
	switch labels["acme.io/mode"] {
	case "y":
		return 1
	case "on":
		return 2
	case "off":
		return 3
	case "fast":
		return 4
	case "mirror":
		return 5
	case "passive":
		return 6
	case "failover":
		return 7
	case "round-robin":
		return 8
	case "least-recently-used-first":
		return 9
	}
	log.Println("unknown", "logged")
	return 0
}

//go:noinline
func Inject(labels map[string]string) bool {
	value := labels["inject"]
	return value == "enabled" || strings.EqualFold(value, "Always") || strings.HasPrefix(value, "sidecar-")
}

//go:noinline
func Tier(labels map[string]string) bool {
	value := labels[tierKey]
	for _, tier := range tiers {
		if tier == value {
			return true
		}
	}
	return false
}

//go:noinline
func Zone(labels map[string]string) int {
	return zones[labels["other.dev/zone"]]
}

//go:noinline
func Region(labels map[string]string) bool {
	value := labels["acme.io/region"]
	for _, region := range []string{"europe", "asia", "africa"} {
		if region == value {
			return true
		}
	}
	return false
}

//go:noinline
func key(name string) string {
	return "acme.io/" + name
}

//go:noinline
func Built(labels map[string]string) bool {
	return labels[key("drain")] == "immediately"
}

//go:noinline
func Affixes(labels map[string]string) bool {
	value := labels["acme.io/target"]
	return strings.HasPrefix(value, "tcp") || strings.HasPrefix(value, "unix:") ||
		strings.HasSuffix(value, "primary") || strings.HasSuffix(value, ".eu.internal") ||
		strings.HasPrefix(value, "staging") || strings.Contains(value, "canary")
}

//go:noinline
func has(labels map[string]string, name, value string) bool {
	return labels[name] == value
}

//go:noinline
func Helped(labels map[string]string) bool {
	return has(labels, "team", "core")
}

//go:noinline
func Others() []string {
	return []string{"acme.io/v1beta1", "application/json", "github.com/acme", "quay.io/widget", "https://acme.io/docs"}
}
