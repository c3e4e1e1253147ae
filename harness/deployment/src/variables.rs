//! A container's variables and arguments.

use crashloop_manifest::json::Json;
use crashloop_program::leads_to_a_cluster;
use serde_json::Value;

use crate::expand::{expand, passable};
use crate::sources::{CONFIG_MAP, SECRET, Sources, Use};
use crate::workload::Workload;
use crate::{Error, downward};

/// These name folders of the image, and the program runs on this machine.
const OF_THE_IMAGE: [&str; 9] = [
    "PATH",
    "HOME",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "JAVA_HOME",
    "NODE_PATH",
    "PYTHONHOME",
    "PYTHONPATH",
];
/// In either case of letters, these would send the program's requests to another machine.
const PROXIES: [&str; 3] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];

#[derive(Default)]
pub(crate) struct Variables {
    /// Those that `$(NAME)` can name.
    pub known: Vec<(String, String)>,
    /// The names of those that the program does not get.
    pub left_out: Vec<String>,
}

impl Variables {
    /// In the kubelet's order: `envFrom`, and then `env`, where each can use those before it.
    pub fn of(workload: &Workload, sources: &mut Sources) -> Result<Self, Error> {
        let mut variables = Self::default();
        for from in workload.container["envFrom"].items() {
            variables.take_all(workload, sources, from)?;
        }
        for variable in workload.container["env"].items() {
            let name = variable["name"].text();
            let refused = |cause: &str| workload.refused(&format!("variable {name}"), cause);
            let value = if variable.has("valueFrom") && variable["value"].is_zero() {
                value_from(workload, sources, &variable["valueFrom"], refused)?
            } else {
                Some(expand(variable["value"].text(), &variables.known).map_err(refused)?.into())
            };
            if let Some(value) = value {
                variables.set(name, value).map_err(refused)?;
            }
        }
        Ok(variables)
    }

    /// What the program gets. The container runtime adds `HOSTNAME`, so `$(HOSTNAME)` is not known.
    pub fn for_program(&self, pod: &Value) -> Vec<(String, String)> {
        let mut all = self.known.clone();
        all.retain(|(name, _)| !self.left_out.contains(name));
        if all.iter().all(|(name, _)| name != "HOSTNAME") {
            let own = pod["spec"]["hostname"].as_str().filter(|it| !it.is_empty());
            let hostname = own.unwrap_or(pod["metadata"]["name"].text());
            all.insert(0, ("HOSTNAME".to_owned(), hostname.to_owned()));
        }
        all
    }

    /// All that follows the name of the container's program.
    pub fn arguments(&self, workload: &Workload) -> Result<Vec<String>, Error> {
        let [command, args] = ["command", "args"].map(|field| workload.container[field].items());
        let expanded = command.iter().skip(1).chain(args).zip(1..).map(|(word, number)| {
            expand(word.text(), &self.known)
                .map_err(|cause| workload.refused(&format!("argument {number}"), cause))
        });
        expanded.collect()
    }

    fn take_all(
        &mut self,
        workload: &Workload,
        sources: &mut Sources,
        from: &Value,
    ) -> Result<(), Error> {
        let Some((kind, reference)) = reference_in(from, ["configMapRef", "secretRef"]) else {
            return Err(workload.refused("envFrom", "it has no configMapRef or secretRef"));
        };
        let name = reference["name"].text();
        let data = sources.data(kind, name, Use::Variables)?;
        if data.is_none() && reference["optional"] != true {
            return Err(workload.refused("envFrom", &sources.lacks_object(kind, name)));
        }
        for (key, value) in data.unwrap_or_default() {
            let name = format!("{}{key}", from["prefix"].text());
            self.set(&name, value)
                .map_err(|cause| workload.refused(&format!("variable {name}"), cause))?;
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: Vec<u8>) -> Result<(), &'static str> {
        if name.is_empty() || name.contains(['=', '\0']) {
            return Err("its name is empty, or holds = or a null character");
        }
        let leads_away =
            leads_to_a_cluster(name) || PROXIES.iter().any(|it| it.eq_ignore_ascii_case(name));
        if (leads_away || OF_THE_IMAGE.contains(&name)) && self.left_out.iter().all(|it| it != name)
        {
            self.left_out.push(name.to_owned());
        }
        // Otherwise `--master=$(KUBERNETES_MASTER)` would still lead there.
        if !leads_away {
            self.known.retain(|(known, _)| known != name);
            self.known.push((name.to_owned(), passable(value)?));
        }
        Ok(())
    }
}

/// `None` if it is optional, and absent.
fn value_from(
    workload: &Workload,
    sources: &mut Sources,
    from: &Value,
    refused: impl Fn(&str) -> Error,
) -> Result<Option<Vec<u8>>, Error> {
    let Some((kind, reference)) = reference_in(from, ["configMapKeyRef", "secretKeyRef"]) else {
        let value = downward::value(workload, from).map_err(|cause| refused(&cause))?;
        return Ok(Some(value.into()));
    };
    let [name, key] = ["name", "key"].map(|field| reference[field].text());
    match sources.data(kind, name, Use::Variables)?.map(|mut data| data.remove(key)) {
        Some(Some(value)) => Ok(Some(value)),
        _ if reference["optional"] == true => Ok(None),
        Some(None) => Err(refused(&sources.lacks_key(kind, name, key))),
        None => Err(refused(&sources.lacks_object(kind, name))),
    }
}

/// `fields` are those for a ConfigMap and for a Secret.
fn reference_in<'a>(from: &'a Value, fields: [&str; 2]) -> Option<(&'static str, &'a Value)> {
    let mut references = [CONFIG_MAP, SECRET].into_iter().zip(fields.map(|field| &from[field]));
    references.find(|(_, reference)| !reference.is_null())
}
