package main

import (
	_ "k8s.io/client-go/util/retry"
	_ "sigs.k8s.io/controller-runtime"
)

func main() {}
