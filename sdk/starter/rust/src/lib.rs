use holdfast_sdk::{Host, Output, Plugin, Request, export_plugin, files, pods, yaml};

struct Mirror;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Params {
    /// The registry to pull every image through.
    registry: String,
}

impl Plugin for Mirror {
    const NAME: &str = env!("CARGO_PKG_NAME");
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Pulls every image through a mirror.";
    const KEEPS_OBJECTS: bool = true;
    type Params = Params;

    fn render(Request { path, params, input }: Request<Params>, host: &dyn Host) -> Output {
        let mut objects = files::input_or_objects(host, &path, input, &Default::default(), yaml::parse)?;
        for container in objects.iter_mut().flat_map(pods::containers) {
            let image = container.get("image").and_then(|image| image.as_str());
            let image = image.ok_or_else(|| container.error("the container has no image"))?;
            let mirrored = format!("{}/{image}", params.registry);
            container.map_at(&[])?.insert("image", mirrored);
        }
        Ok(objects)
    }
}
export_plugin!(Mirror);

#[cfg(test)]
mod tests {
    use holdfast_sdk::{serde_json::json, testing::MemoryHost};

    #[test]
    fn an_image_is_pulled_through_the_mirror() {
        let pod = "{apiVersion: v1, kind: Pod, spec: {containers: [{image: nginx}]}}";
        let host = MemoryHost::default().file("web/pod.yaml", pod);
        let objects = host.render::<super::Mirror>("web", r#"{"registry": "mirror.test"}"#, None).unwrap();
        assert_eq!(json!(objects[0])["spec"]["containers"][0]["image"], "mirror.test/nginx");
    }
}
