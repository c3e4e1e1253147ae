package api

// Copy is left out for the name of its file.
func Copy(text string) string {
	return text
}
