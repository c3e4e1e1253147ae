import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.apps.StatefulSet;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import io.fabric8.kubernetes.client.dsl.base.ResourceDefinitionContext;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.informers.cache.Cache;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * A database operator on fabric8's informers, with the client's default settings: it watches over
 * WebSocket. Each Store gets a StatefulSet with a claim template. With the argument "needs-spec" it
 * crashes on a Store that has no replicas.
 */
public class StoreOperator {
    static final ResourceDefinitionContext STORES = new ResourceDefinitionContext.Builder()
            .withGroup("stores.example").withVersion("v1").withKind("Store").withPlural("stores")
            .withNamespaced(true).build();
    static final String STATEFUL_SET = """
            spec:
              selector: {matchLabels: {app: store}}
              template:
                metadata: {labels: {app: store}}
                spec:
                  containers:
                    - name: store
                      image: registry.example.com/store:1
                      volumeMounts: [{name: data, mountPath: /var/lib/store}]
              volumeClaimTemplates:
                - metadata: {name: data}
                  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
            """;

    static final KubernetesClient client = new KubernetesClientBuilder().build();
    static final BlockingQueue<String> queue = new LinkedBlockingQueue<>();

    public static void main(String[] arguments) throws InterruptedException {
        boolean needsSpec = List.of(arguments).contains("needs-spec");
        SharedIndexInformer<GenericKubernetesResource> stores =
                client.genericKubernetesResources(STORES).inAnyNamespace().inform(enqueue());
        // A StatefulSet has the name of its Store.
        client.apps().statefulSets().inAnyNamespace().inform(enqueue());
        while (true) {
            String key = queue.take();
            GenericKubernetesResource store = stores.getStore().getByKey(key);
            try {
                if (store != null) {
                    reconcile(store, needsSpec);
                }
            } catch (KubernetesClientException refusal) {
                System.out.println("will retry " + key + " after status " + refusal.getCode());
                Thread.sleep(200);
                queue.add(key);
            }
        }
    }

    static void reconcile(GenericKubernetesResource store, boolean needsSpec) {
        Integer replicas = store.get("spec", "replicas");
        StatefulSet wanted = client.getKubernetesSerialization().unmarshal(STATEFUL_SET, StatefulSet.class);
        wanted.getSpec().setReplicas(needsSpec ? replicas.intValue() : Objects.requireNonNullElse(replicas, 1));
        wanted = wanted.edit().withNewMetadata()
                .withName(store.getMetadata().getName())
                .withNamespace(store.getMetadata().getNamespace())
                .withOwnerReferences(new OwnerReferenceBuilder()
                        .withApiVersion(store.getApiVersion()).withKind(store.getKind())
                        .withName(store.getMetadata().getName()).withUid(store.getMetadata().getUid())
                        .withController(true).build())
                .endMetadata().build();
        StatefulSet live = client.resource(wanted).forceConflicts().serverSideApply();

        int ready = Objects.requireNonNullElse(live.getStatus().getReadyReplicas(), 0);
        if (!Objects.equals(store.get("status", "readyReplicas"), ready)) {
            client.genericKubernetesResources(STORES).resource(store).subresource("status")
                    .patch(PatchContext.of(PatchType.JSON_MERGE), "{\"status\": {\"readyReplicas\": " + ready + "}}");
        }
    }

    static <T extends HasMetadata> ResourceEventHandler<T> enqueue() {
        return new ResourceEventHandler<>() {
            public void onAdd(T object) {
                queue.add(Cache.metaNamespaceKeyFunc(object));
            }

            public void onUpdate(T before, T object) {
                onAdd(object);
            }

            public void onDelete(T object, boolean isFinalStateUnknown) {
                onAdd(object);
            }
        };
    }
}
