package main

import (
	"fmt"
	"go/ast"
	"log"
	"reflect"
	"slices"
	"strings"
)

// Types with their own JSON form, and aliases from packages that are not read.
var leaves = map[string]string{
	"meta/v1.Time": "time", "meta/v1.MicroTime": "microtime", "meta/v1.Duration": "duration",
	"meta/v1.FieldsV1": "raw", "pkg/runtime.RawExtension": "raw", "api/resource.Quantity": "quantity",
	"util/intstr.IntOrString": "intorstring", "pkg/types.UID": "string",
}

var primitives = []string{"string", "bool", "int32", "int64", "float64"}

// resolved is a Go type with its aliases followed.
type resolved struct {
	prefix, base string
	pointer      bool
	enum         []string
}

// describe gives a type's block of the table, and the types that it refers to.
func (s source) describe(name string) (block string, used []string) {
	declared := s[name]
	block = name
	if declared.markers.value("structType") == "atomic" {
		block += " atomic"
	}
	block += "\n"
	for _, field := range declared.expr.(*ast.StructType).Fields.List {
		if field.Tag == nil {
			continue
		}
		tag := reflect.StructTag(strings.Trim(field.Tag.Value, "`"))
		json, protobuf := strings.Split(tag.Get("json"), ","), strings.Split(tag.Get("protobuf"), ",")
		// TypeMeta has no number: it travels in the envelope.
		if len(protobuf) < 2 || json[0] == "-" {
			continue
		}
		fieldType := s.resolve(declared, field.Type)
		if s[fieldType.base] != nil {
			used = append(used, fieldType.base)
		}
		if json[0] == "" {
			block += fmt.Sprintf(" %s - %s inline\n", protobuf[1], fieldType.base)
			continue
		}
		words := []string{protobuf[1], json[0], fieldType.prefix + fieldType.base}
		block += " " + strings.Join(append(words, facts(tag, markersOf(field.Doc), fieldType)...), " ") + "\n"
	}
	return block, used
}

func facts(tag reflect.StructTag, marked markers, fieldType resolved) (words []string) {
	flag := func(word string, holds bool) {
		if holds {
			words = append(words, word)
		}
	}
	pair := func(word, value string) { flag(word+"="+value, value != "") }
	omitEmpty := strings.Contains(tag.Get("json"), ",omitempty")
	flag("pointer", fieldType.pointer)
	flag("omitempty", omitEmpty)
	flag("omitzero", strings.Contains(tag.Get("json"), ",omitzero"))
	flag("required", marked.has("required") || !omitEmpty && !marked.has("optional"))
	flag("atomic", marked.value("mapType") == "atomic" || marked.value("structType") == "atomic")
	pair("patch", tag.Get("patchStrategy"))
	pair("mergekey", tag.Get("patchMergeKey"))
	pair("list", marked.value("listType"))
	pair("keys", marked.value("listMapKey"))
	slices.Sort(fieldType.enum)
	pair("enum", strings.Join(slices.Compact(fieldType.enum), "|"))
	return words
}

func (s source) resolve(from *declaration, expr ast.Expr) resolved {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		inner := s.resolve(from, expr.X)
		inner.pointer = true
		return inner
	case *ast.ArrayType:
		if element, ok := expr.Elt.(*ast.Ident); ok && element.Name == "byte" {
			return resolved{base: "bytes"}
		}
		return s.collection("[]", from, expr.Elt)
	case *ast.MapType:
		return s.collection("{}", from, expr.Value)
	case *ast.SelectorExpr:
		return s.named(from.imports[expr.X.(*ast.Ident).Name] + "." + expr.Sel.Name)
	case *ast.Ident:
		if slices.Contains(primitives, expr.Name) {
			return resolved{base: expr.Name}
		}
		return s.named(from.pkg + "." + expr.Name)
	}
	log.Fatalf("%s: cannot describe a %T", from.pkg, expr)
	return resolved{}
}

func (s source) collection(prefix string, from *declaration, element ast.Expr) resolved {
	inner := s.resolve(from, element)
	if inner.prefix == "[]" && inner.base == "string" {
		// Protobuf has no list inside a map, so such a list is wrapped in a message.
		inner.base = "strings"
	} else if inner.prefix != "" {
		log.Fatalf("%s: cannot describe %s%s%s", from.pkg, prefix, inner.prefix, inner.base)
	}
	return resolved{prefix: prefix, base: inner.base, enum: inner.enum}
}

func (s source) named(name string) resolved {
	if leaf, ok := leaves[name]; ok {
		return resolved{base: leaf}
	}
	declared := s[name]
	if declared == nil {
		log.Fatalf("%s is not declared in the packages that were read", name)
	}
	if _, ok := declared.expr.(*ast.StructType); ok {
		return resolved{base: name}
	}
	underlying := s.resolve(declared, declared.expr)
	if declared.markers.has("enum") && !declared.partial {
		underlying.enum = declared.constants
	}
	return underlying
}
