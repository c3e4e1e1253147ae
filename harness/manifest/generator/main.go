// Command generator prints the table of facts about Kubernetes' built-in types:
//
//	go run . > ../src/builtin/types.txt
//
// It parses the modules' source, because list types, enums and optional fields are marked only in comments.
package main

import (
	"fmt"
	"log"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	// These empty packages pin the versions of the modules whose source is read.
	_ "k8s.io/api"
	_ "k8s.io/apimachinery"
)

// The stable versions of the groups that an API server serves by default.
var served = []string{
	"admissionregistration/v1", "apps/v1", "authentication/v1", "authorization/v1", "autoscaling/v1",
	"autoscaling/v2", "batch/v1", "certificates/v1", "coordination/v1", "core/v1", "discovery/v1", "events/v1",
	"flowcontrol/v1", "networking/v1", "node/v1", "policy/v1", "rbac/v1", "resource/v1", "scheduling/v1",
	"storage/v1",
}

func main() {
	api, version := module("k8s.io/api")
	machinery, _ := module("k8s.io/apimachinery")
	types := source{}
	types.read("meta/v1", filepath.Join(machinery, "pkg/apis/meta/v1"))
	for _, name := range served {
		types.read(name, filepath.Join(api, name))
	}

	pending := []string{"meta/v1.DeleteOptions", "meta/v1.Status", "meta/v1.PartialObjectMetadata"}
	for name, declared := range types {
		if declared.isKind() && !strings.HasPrefix(name, "meta/") {
			pending = append(pending, name)
		}
	}
	blocks := map[string]string{}
	for ; len(pending) > 0; pending = pending[1:] {
		if name := pending[0]; blocks[name] == "" {
			block, used := types.describe(name)
			blocks[name] = block
			pending = append(pending, used...)
		}
	}

	fmt.Printf("# Generated from k8s.io/api %s by ../../generator. Do not edit.\n", version)
	fmt.Println("# A type, then its fields: protobuf number, JSON name, type, facts.")
	for _, name := range slices.Sorted(maps.Keys(blocks)) {
		fmt.Printf("\n%s", blocks[name])
	}
}

func module(path string) (folder, version string) {
	output, err := exec.Command("go", "list", "-m", "-f", "{{.Version}} {{.Dir}}", path).Output()
	if err != nil {
		log.Fatalf("finding %s: %v", path, err)
	}
	version, folder, _ = strings.Cut(strings.TrimSpace(string(output)), " ")
	return folder, version
}
