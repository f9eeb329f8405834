//! The viewer's layout. Rerun's Rust builder cannot set a view's eye, grid or axes, so the
//! blueprint's entities are written here.

use anyhow::Result;
use rerun::datatypes::{Range2D, TimeInt, TimeRange, TimeRangeBoundary, Uuid};
use rerun::external::re_log_types::BlueprintActivationCommand;
use rerun::external::re_sdk_types::blueprint::archetypes::{
    Background, ContainerBlueprint, EyeControls3D, LineGrid3D, PanelBlueprint, PlotLegend, ScalarAxis, TimeAxis,
    TimePanelBlueprint, ViewBlueprint, ViewContents, ViewportBlueprint, VisualBounds2D,
};
use rerun::external::re_sdk_types::blueprint::components::{
    BackgroundKind, ContainerKind, LoopMode, PanelState, PlayState,
};
use rerun::log::{Chunk, LogMsg};
use rerun::{AsComponents, StoreKind, Timeline};

use super::scene::{self, PLOTS};
use super::stage::{BACKDROP, DOLLY, Eye};
use super::store::{Store, TIMELINE};

/// How much of the past a live plot shows, in nanoseconds.
const PLOT_WINDOW: i64 = 20_000_000_000;

/// What there is to show.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// Whether to follow the newest data, and not play in a loop.
    pub live: bool,
    /// The main view's eye, on the dolly; without one the viewer frames what it finds.
    pub eye: Option<Eye>,
    /// The eye of a second view, of the cameras and the fused skeleton.
    pub overview: Option<Eye>,
    /// Each camera's index and the size of its picture.
    pub pictures: Vec<(usize, [u32; 2])>,
    /// Whether there are health figures to plot.
    pub plots: bool,
}

impl Layout {
    /// The messages that make a viewer take this layout.
    pub fn messages(&self) -> Result<Vec<LogMsg>> {
        let store = Store::new(StoreKind::Blueprint);
        let mut blueprint = Blueprint { messages: vec![store.opening()], store };

        let origin = if self.eye.is_some() { DOLLY } else { scene::WORLD };
        let mut left = vec![(blueprint.space("Avatar", origin, self.eye, &[scene::SKELETON, scene::CAMERAS])?, 4.0)];
        if self.plots {
            let plots = PLOTS.iter().map(|&plot| Ok((blueprint.plot(plot, self.live)?, 1.0)));
            let plots = plots.collect::<Result<Vec<_>>>()?;
            left.push((blueprint.container(ContainerKind::Horizontal, &plots)?.1, 1.0));
        }
        let mut right = Vec::new();
        for &(camera, size) in &self.pictures {
            right.push((blueprint.picture(camera, size)?, 1.0));
        }
        if self.overview.is_some() {
            right.push((blueprint.space("Stage", scene::WORLD, self.overview, &[scene::AVATAR, DOLLY])?, 1.0));
        }
        let mut columns = Vec::new();
        for (column, share) in [(left, 2.4), (right, 1.0)].iter().filter(|(column, _)| !column.is_empty()) {
            columns.push((blueprint.container(ContainerKind::Vertical, column)?.1, *share));
        }
        let (root, _) = blueprint.container(ContainerKind::Horizontal, &columns)?;
        let viewport = ViewportBlueprint::new().with_root_container(root);
        blueprint.set("viewport", &viewport.with_auto_layout(false).with_auto_views(false))?;

        for panel in ["blueprint_panel", "selection_panel"] {
            blueprint.set(panel, &PanelBlueprint::new().with_state(PanelState::Collapsed))?;
        }
        let time = TimePanelBlueprint::new().with_state(PanelState::Collapsed).with_timeline(TIMELINE);
        let time = match self.live {
            true => time.with_play_state(PlayState::Following),
            false => time.with_play_state(PlayState::Playing).with_loop_mode(LoopMode::All),
        };
        blueprint.set("time_panel", &time)?;

        let Blueprint { store, mut messages } = blueprint;
        messages.push(BlueprintActivationCommand::make_active(store.0).into());
        Ok(messages)
    }
}

/// A blueprint being written. A view or a container is known by its entity path.
struct Blueprint {
    store: Store,
    messages: Vec<LogMsg>,
}

impl Blueprint {
    fn set(&mut self, entity: &str, data: &dyn AsComponents) -> Result<()> {
        let row = [(Timeline::new_sequence("blueprint"), 0)];
        let chunk = Chunk::builder(entity).with_archetype_auto_row(row, data).build()?;
        self.messages.push(self.store.message(&chunk)?);
        Ok(())
    }

    /// A view in the frame of `origin`, of everything under `shown` but what is under `hidden`.
    fn view(&mut self, class: &str, title: &str, origin: &str, shown: &str, hidden: &[&str]) -> Result<String> {
        let view = format!("view/{}", Uuid::random());
        self.set(&view, &ViewBlueprint::new(class).with_display_name(title).with_space_origin(origin))?;
        let rules = hidden.iter().map(|entity| format!("- /{entity}/**")).chain([format!("+ /{shown}/**")]);
        self.set(&format!("{view}/ViewContents"), &ViewContents::new(rules))?;
        Ok(view)
    }

    fn space(&mut self, title: &str, origin: &str, eye: Option<Eye>, hidden: &[&str]) -> Result<String> {
        let view = self.view("3D", title, origin, scene::WORLD, hidden)?;
        self.set(&format!("{view}/Background"), &Background::new(BackgroundKind::SolidColor).with_color(BACKDROP))?;
        if let Some(Eye { position, target }) = eye {
            let [position, target]: [[f32; 3]; 2] = [position.into(), target.into()];
            let eye = EyeControls3D::new().with_position(position).with_look_target(target);
            self.set(&format!("{view}/EyeControls3D"), &eye.with_eye_up([0.0, 0.0, 1.0]))?;
            // Our floor takes the place of this grid, which would travel with the dolly.
            self.set(&format!("{view}/LineGrid3D"), &LineGrid3D::new().with_visible(false))?;
        }
        Ok(view)
    }

    fn picture(&mut self, camera: usize, size: [u32; 2]) -> Result<String> {
        let entity = scene::picture_entity(camera);
        let view = self.view("2D", &format!("Camera {}", camera + 1), &entity, &entity, &[])?;
        // Fixed bounds, or a keypoint guessed outside the picture would zoom the view out.
        let [x_range, y_range] = size.map(|side| [0.0, f64::from(side)].into());
        self.set(&format!("{view}/VisualBounds2D"), &VisualBounds2D::new(Range2D { x_range, y_range }))?;
        Ok(view)
    }

    fn plot(&mut self, (entity, title, top): (&str, &str, f64), live: bool) -> Result<String> {
        let view = self.view("TimeSeries", title, entity, entity, &[])?;
        self.set(&format!("{view}/PlotLegend"), &PlotLegend::new().with_visible(false))?;
        self.set(&format!("{view}/ScalarAxis"), &ScalarAxis::new().with_range([0.0, top]))?;
        if live {
            let [start, end] = [-PLOT_WINDOW, 0].map(|time| TimeRangeBoundary::CursorRelative(TimeInt(time)));
            self.set(&format!("{view}/TimeAxis"), &TimeAxis::new().with_view_range(TimeRange { start, end }))?;
        }
        Ok(view)
    }

    /// A row or a column of children, each with its share of the room.
    fn container(&mut self, kind: ContainerKind, children: &[(String, f32)]) -> Result<(Uuid, String)> {
        let shares = children.iter().map(|(_, share)| *share);
        let container = ContainerBlueprint::new(kind).with_contents(children.iter().map(|(path, _)| path.as_str()));
        let container = match kind {
            ContainerKind::Horizontal => container.with_col_shares(shares),
            _ => container.with_row_shares(shares),
        };
        let id = Uuid::random();
        let path = format!("container/{id}");
        self.set(&path, &container)?;
        Ok((id, path))
    }
}
