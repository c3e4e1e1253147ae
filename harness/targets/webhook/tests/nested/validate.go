package main

import (
	"errors"
	"fmt"
)

func validate(in *request) response {
	queue := in.Object
	// A Queue that is denied counts too, since its author is likely to try again.
	recordForecast(queue)
	err := errors.Join(checkDelivery(queue), checkConsumers(queue))
	if in.OldObject != nil {
		err = errors.Join(err, checkResize(in.OldObject, queue))
	}
	if err != nil {
		return response{Status: &status{403, err.Error()}}
	}
	return response{Allowed: true, Warnings: warnings(queue)}
}

func checkDelivery(queue *Queue) error {
	spec := queue.Spec
	if spec.Ordering == "total" && valueOr(spec.Partitions, 1) > 1 {
		return errors.New("spec.ordering: this order needs a single partition")
	}
	if spec.DeadLetter != nil && spec.DeadLetter.Attempts > 0 && spec.DeadLetter.Queue == "" {
		return errors.New("spec.deadLetter.queue: must be set along with attempts")
	}
	if spec.Retention != nil && spec.Retention.Policy == "compact" && spec.Protocol == "mqtt" {
		return errors.New("spec.retention.policy: this protocol has no keys")
	}
	return nil
}

func checkConsumers(queue *Queue) error {
	seen := map[string]bool{}
	for index, consumer := range queue.Spec.Consumers {
		if seen[consumer.Name] {
			return fmt.Errorf("spec.consumers[%d].name: is taken", index)
		}
		seen[consumer.Name] = true
		if consumer.Start == "earliest" && !queue.Spec.Durable {
			return fmt.Errorf("spec.consumers[%d].start: needs a durable Queue", index)
		}
	}
	return nil
}

func checkResize(old, queue *Queue) error {
	if queue.Metadata.Annotations[annotationAllowShrink] == "confirmed" {
		return nil
	}
	if valueOr(queue.Spec.Partitions, 1) < valueOr(old.Spec.Partitions, 1) {
		return errors.New("spec.partitions: cannot go down")
	}
	return nil
}

func warnings(queue *Queue) (all []string) {
	if _, ok := queue.Metadata.Annotations[annotationLegacyAcks]; ok {
		all = append(all, "acknowledgements in the old format will go away")
	}
	if queue.Metadata.Labels[labelEnvironment] == "production" && queue.Metadata.Annotations[annotationOwner] == "" {
		all = append(all, "nobody will be paged for this Queue")
	}
	if storage := queue.Spec.Storage; storage != nil && storage.Class == "ephemeral" && queue.Spec.Durable {
		all = append(all, "this storage does not outlast a restart")
	}
	return all
}
