package hooks

//go:noinline
func Generated(name string) bool {
	return name == "generated"
}
