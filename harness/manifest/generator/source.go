package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// source holds the declared types by names such as "core/v1.Pod".
type source map[string]*declaration

type declaration struct {
	pkg       string
	imports   map[string]string
	expr      ast.Expr
	markers   markers
	constants []string
	// partial is set if a constant's value is no literal, so that the list would refuse valid values.
	partial bool
}

// markers are the "+name=value" lines of a comment.
type markers map[string][]string

func markersOf(comment *ast.CommentGroup) markers {
	found := markers{}
	for line := range strings.Lines(comment.Text()) {
		if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
			name, value, _ := strings.Cut(marker, "=")
			found[name] = append(found[name], value)
		}
	}
	return found
}

func (m markers) has(name string) bool { return len(m[name]) > 0 }

func (m markers) value(name string) string { return strings.Join(m[name], ",") }

func (s source) read(pkg, folder string) {
	names, err := filepath.Glob(filepath.Join(folder, "*.go"))
	if err != nil || len(names) == 0 {
		log.Fatalf("no source in %s: %v", folder, err)
	}
	for _, name := range names {
		if strings.Contains(filepath.Base(name), "generated") || strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			log.Fatal(err)
		}
		imports := importsOf(file)
		for _, declared := range file.Decls {
			if group, ok := declared.(*ast.GenDecl); ok {
				s.add(pkg, imports, group)
			}
		}
	}
}

func (s source) add(pkg string, imports map[string]string, group *ast.GenDecl) {
	entry := func(name string) *declaration {
		if s[pkg+"."+name] == nil {
			s[pkg+"."+name] = &declaration{pkg: pkg}
		}
		return s[pkg+"."+name]
	}
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			declared := entry(spec.Name.Name)
			declared.imports, declared.expr, declared.markers = imports, spec.Type, markersOf(group.Doc)
		case *ast.ValueSpec:
			if typeName, value, ok := stringConstant(spec); typeName != "" && group.Tok == token.CONST {
				entry(typeName).constants = append(entry(typeName).constants, value)
				entry(typeName).partial = entry(typeName).partial || !ok
			}
		}
	}
}

// stringConstant understands `Name Type = "value"` and `Name = Type("value")`.
func stringConstant(spec *ast.ValueSpec) (typeName, value string, ok bool) {
	if len(spec.Values) != 1 {
		return "", "", false
	}
	typeExpr, valueExpr := spec.Type, spec.Values[0]
	if call, isCall := valueExpr.(*ast.CallExpr); isCall && len(call.Args) == 1 {
		typeExpr, valueExpr = call.Fun, call.Args[0]
	}
	name, named := typeExpr.(*ast.Ident)
	if !named {
		return "", "", false
	}
	literal, isLiteral := valueExpr.(*ast.BasicLit)
	if !isLiteral {
		return name.Name, "", false
	}
	value, err := strconv.Unquote(literal.Value)
	return name.Name, value, err == nil
}

// importsOf maps each import's local name to the last two parts of its path, such as "meta/v1".
func importsOf(file *ast.File) map[string]string {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		full := strings.Trim(spec.Path.Value, `"`)
		local := path.Base(full)
		if spec.Name != nil {
			local = spec.Name.Name
		}
		imports[local] = path.Base(path.Dir(full)) + "/" + path.Base(full)
	}
	return imports
}

// isKind is true of whole objects, and false of their lists.
func (d *declaration) isKind() bool {
	structure, ok := d.expr.(*ast.StructType)
	if !ok {
		return false
	}
	embedded := 0
	for _, field := range structure.Fields.List {
		if name, ok := field.Type.(*ast.SelectorExpr); ok && (name.Sel.Name == "TypeMeta" || name.Sel.Name == "ObjectMeta") {
			embedded++
		}
	}
	return embedded == 2
}
