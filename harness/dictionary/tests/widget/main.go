// A program whose conditions test for strings in each of the ways that Go compiles differently.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"

	"acme.io/widget/hooks"
)

func main() {
	name := flag.String("config-name", "standard", "which settings to use")
	flag.Parse()
	var labels map[string]string
	if json.NewDecoder(os.Stdin).Decode(&labels) == nil {
		fmt.Println(hooks.Mode(labels), hooks.Inject(labels), hooks.Tier(labels), hooks.Zone(labels),
			hooks.Region(labels), hooks.Built(labels), hooks.Affixes(labels), hooks.Helped(labels),
			hooks.Generated(*name), hooks.Others())
	}
}
