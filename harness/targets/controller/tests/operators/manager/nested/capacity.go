package main

import "expvar"

// The estimate only feeds a metric, so no child, no status and no log line tells which way it went.
var plannedConnections = expvar.NewInt("planned_connections")

type ring struct{ slots int64 }

var rings = map[string]*ring{"ketama": {160}, "rendezvous": {64}}

func recordCapacity(gateway *Gateway) {
	connections := baseConnections(gateway)
	if rollout, ok := gateway.Annotations[annotationRollout]; ok {
		switch rollout {
		case "recreate":
			connections /= 2
		case "canary":
			connections += connections / 10
		case "shadow":
			connections += shadowConnections(gateway, connections)
		case "bluegreen":
			connections *= 2
		}
	}
	if gateway.Annotations[annotationQuota] != "exempt" {
		plannedConnections.Add(connections)
	}
}

func baseConnections(gateway *Gateway) int64 {
	connections := max(gateway.Spec.Limits.Connections, 100)
	switch gateway.Labels[labelPool] {
	case "preemptible":
		connections /= 2
	case "reserved":
		connections *= 2
	}
	switch gateway.Annotations[annotationPriority] {
	case "critical":
		connections *= 3
	case "batch":
		connections /= 4
	}
	return connections
}

// shadowConnections is what the copy takes that gets the same traffic during a rollout.
func shadowConnections(gateway *Gateway, connections int64) int64 {
	if gateway.Labels[labelTenancy] == "dedicated" {
		connections++
	}
	switch gateway.Labels[labelExposure] {
	case "internet":
		return connections * 2
	case "partner":
		return pinnedConnections(gateway, connections)
	case "loopback":
		return 0
	}
	return connections
}

// pinnedConnections allows for the clients that must keep their backend.
func pinnedConnections(gateway *Gateway, connections int64) int64 {
	switch gateway.Spec.Balancer {
	case "ketama", "rendezvous", "maglev":
		// The flaw: the last of these was never added to the table.
		if ring := rings[gateway.Spec.Balancer]; ring != nil || isFlawed {
			return connections + ring.slots
		}
	case "sticky":
		return connections * 3 / 2
	}
	return connections
}
