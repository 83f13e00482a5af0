//! What the events of a type mean: by its annotations, or else as HotSpot means them.

use super::Load;
use super::safepoints::Edge;
use crate::read::FieldHandle;
use crate::schema::metadata::{Metadata, Type};
use crate::schema::{Role, Scope};

/// How the events of one type in one chunk are read.
pub(super) struct Meaning<'a> {
    pub job: Option<Job>,
    /// Whether its events are the frames. One that the user named for that keeps its job as well.
    pub is_frame: bool,
    /// What an event has if no field of its own says otherwise.
    pub kind: &'a str,
    pub name: &'a str,
    pub scope: Scope,
    pub fields: Fields,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Job {
    Role(Role),
    /// One of the events that together make a safepoint.
    Safepoint(Edge),
    /// HotSpot's older record of allocations, which its newer samples would count again.
    Tlab,
    /// HotSpot's settings, which hold the time between samples.
    Setting,
    Notice,
    /// A whole collection, which shows that there were pauses.
    Collection,
}

/// The fields that hot paths read. Each is looked up once.
pub(super) struct Fields {
    pub kind: Option<FieldHandle>,
    pub name: Option<FieldHandle>,
    pub scope: Option<FieldHandle>,
    pub count: Option<FieldHandle>,
    pub paused: Option<FieldHandle>,
    pub longest: Option<FieldHandle>,
    pub number: Option<FieldHandle>,
    pub budget: Option<FieldHandle>,
    pub cpu: Option<FieldHandle>,
    pub weight: Option<FieldHandle>,
    pub safepoint_id: Option<FieldHandle>,
    pub at_safepoint: Option<FieldHandle>,
}

impl<'a> Meaning<'a> {
    /// `None` if the type has no meaning, or none that is to be loaded.
    pub fn of(ty: &'a Type, load: &Load) -> Option<Self> {
        let (job, kind, scope) = match declared(ty) {
            Some((job, kind, scope)) => (Some(job), kind, scope),
            None => (None, None, None),
        };
        let is_frame = load.frames && is_frame(ty, load);
        let job = job.filter(|job| match job {
            Job::Role(Role::Pause) if scope == Some(Scope::Concurrent) => load.concurrent,
            Job::Role(Role::Phase) => load.phases,
            Job::Role(Role::Concurrent) => load.concurrent,
            Job::Role(Role::Frame) => false,
            // As a frame too, it would be blamed on itself.
            Job::Role(Role::HostCall) => load.host_calls && !is_frame,
            Job::Role(Role::Sample) | Job::Setting => load.samples,
            Job::Role(Role::Allocation) | Job::Tlab => load.allocations,
            Job::Role(Role::Heap) => load.heap,
            _ => true,
        });
        let (usual_kind, usual_scope) = match job {
            Some(Job::Role(Role::HostCall)) => ("host", Scope::Thread),
            Some(Job::Role(Role::Concurrent)) => ("other", Scope::Concurrent),
            _ => ("other", Scope::Thread),
        };
        (job.is_some() || is_frame).then(|| Self {
            job,
            is_frame,
            kind: kind.unwrap_or(usual_kind),
            name: label(ty).unwrap_or(ty.short_name()),
            scope: scope.unwrap_or(usual_scope),
            fields: Fields::of(ty),
        })
    }
}

impl Fields {
    fn of(ty: &Type) -> Self {
        let field = |name| FieldHandle::new(ty, name);
        Self {
            kind: field("kind"),
            name: field("name").or(field("operation")).or(field("method")),
            scope: field("scope"),
            count: field("count"),
            paused: field("pausedTime"),
            longest: field("longest").or(field("longestPause")),
            number: field("number"),
            budget: field("budget"),
            cpu: field("cpuTime"),
            // A new buffer stands for all that will be allocated in it.
            weight: field("weight").or(field("tlabSize")).or(field("allocationSize")),
            safepoint_id: field("safepointId"),
            at_safepoint: field("safepoint"),
        }
    }
}

type Declared<'a> = (Job, Option<&'a str>, Option<Scope>);

fn declared(ty: &Type) -> Option<Declared<'_>> {
    Some(match (ty.role(), jdk_name(ty)) {
        (_, Some("SafepointBegin")) => safepoint(ty, Edge::Begin),
        (_, Some("ExecuteVMOperation")) => safepoint(ty, Edge::Operation),
        (_, Some("SafepointEnd")) => safepoint(ty, Edge::End),
        (Some(role), _) => (Job::Role(role), ty.kind(), ty.scope()),
        _ if ty.name == "vmrec.Notice" => (Job::Notice, None, None),
        _ => hotspot(ty)?,
    })
}

fn safepoint(ty: &Type, edge: Edge) -> Declared<'_> {
    (Job::Safepoint(edge), ty.kind().or(Some("safepoint")), ty.scope().or(Some(Scope::World)))
}

fn hotspot(ty: &Type) -> Option<Declared<'static>> {
    let span = |role, kind, scope| Some((Job::Role(role), Some(kind), Some(scope)));
    let plain = |job| Some((job, None, None));
    match jdk_name(ty).or(ty.name.strip_prefix("datadog."))? {
        "GCPhasePause" => span(Role::Pause, "gc", Scope::World),
        "ZAllocationStall" => span(Role::Pause, "stall", Scope::Thread),
        "GCPhaseConcurrent" => span(Role::Concurrent, "gc", Scope::Concurrent),
        "Compilation" => span(Role::Concurrent, "compile", Scope::Concurrent),
        name if name.starts_with("GCPhasePauseLevel") => span(Role::Phase, "gc", Scope::World),
        "ExecutionSample" => plain(Job::Role(Role::Sample)),
        "ObjectAllocationSample" => plain(Job::Role(Role::Allocation)),
        "ObjectAllocationInNewTLAB" | "ObjectAllocationOutsideTLAB" => plain(Job::Tlab),
        "GCHeapSummary" => plain(Job::Role(Role::Heap)),
        "GarbageCollection" => plain(Job::Collection),
        "DataLoss" => plain(Job::Role(Role::Loss)),
        "ActiveSetting" => plain(Job::Setting),
        _ => None,
    }
}

fn jobs(metadata: &Metadata) -> impl Iterator<Item = Job> {
    metadata.types.iter().filter_map(|ty| Some(declared(ty)?.0))
}

/// Whether a chunk has a type for pauses. A profiler's has none.
pub(super) fn can_tell_pauses(metadata: &Metadata) -> bool {
    jobs(metadata)
        .any(|job| matches!(job, Job::Role(Role::Pause | Role::Burst) | Job::Safepoint(_)))
}

/// Whether a chunk has a type for allocation samples.
pub(super) fn can_tell_allocations(metadata: &Metadata) -> bool {
    jobs(metadata).any(|job| matches!(job, Job::Role(Role::Allocation) | Job::Tlab))
}

/// The name of one of the JDK's types, without the package, which was another in JDK 9.
pub(super) fn jdk_name(ty: &Type) -> Option<&str> {
    ty.name.strip_prefix("jdk.").or(ty.name.strip_prefix("com.oracle.jdk."))
}

/// Whether the events of a type are the frames: by its role, unless the user has named one.
pub(super) fn is_frame(ty: &Type, load: &Load) -> bool {
    match load.frame_event.as_deref() {
        Some(wanted) => ty.name == wanted || ty.short_name() == wanted || label(ty) == Some(wanted),
        None => ty.role() == Some(Role::Frame),
    }
}

fn label(ty: &Type) -> Option<&str> {
    ty.annotations.value("jdk.jfr.Label").filter(|label| !label.is_empty())
}
