//! Gives the types of all inputs ids that mean one thing throughout the output.
//!
//! The JDK filters and counts events by type id across chunks, and keeps the pools of one chunk,
//! by type id and key, for the next. So an event's id goes with its name, a pool's id goes with
//! its layout, and each pool has a second id to move to when its keys change their meaning.

use super::shape::{Key, Shapes, Step};
use crate::read::Chunk;
use crate::schema::metadata::{Annotations, Field, Metadata, Type};
use crate::wire::{CHECKPOINT_RECORD, Seal};
use foldhash::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// The root attribute of a rewritten chunk, whose keys and flush numbers are not its recorder's.
const REWRITTEN: &str = "vmrec.rewritten";
/// New ids start above those that producers give their most frequent events.
const FIRST_NEW_ID: u64 = 1 << 12;
/// Stands for a type that is used but not declared.
const UNDECLARED: u64 = i64::MAX as u64;
/// Joined files alternate between a few metadata records.
const CACHED: usize = 4;

/// The types of one metadata record, with their ids in the output.
pub(super) struct Types {
    pub source: Metadata,
    pub shapes: Shapes,
    /// By index. The two are equal for a type without a pool.
    pub ids: Vec<[u64; 2]>,
}

impl Types {
    /// The metadata for the output, with the first or the second ids.
    pub fn metadata(&self, side: usize) -> Metadata {
        let rename = |id: &mut u64| *id = self.id(*id, side).unwrap_or(UNDECLARED);
        let rename_all =
            |list: &mut Annotations| list.0.iter_mut().for_each(|it| rename(&mut it.type_id));
        let mut metadata = self.source.clone();
        for field in metadata.types.iter_mut().flat_map(|ty| &mut ty.fields) {
            field.type_id = self.unwrapped(field).unwrap_or(field.type_id);
        }
        for (ty, ids) in metadata.types.iter_mut().zip(&self.ids) {
            ty.id = ids[side];
            rename_all(&mut ty.annotations);
            let fields = ty.fields.iter_mut().map(|it| (&mut it.type_id, &mut it.annotations));
            let settings = ty.settings.iter_mut().map(|it| (&mut it.type_id, &mut it.annotations));
            for (id, annotations) in fields.chain(settings) {
                rename(id);
                rename_all(annotations);
            }
        }
        // The writer declares the types of its seals, which in damaged metadata may be wrong.
        // A type that only has such a name is kept under another, for values may depend on it.
        let fields = metadata.types.iter().flat_map(|ty| &ty.fields);
        let used: HashSet<_> = fields.map(|field| field.type_id).collect();
        for ty in &mut metadata.types {
            if (ty.name == "byte" && !ty.fields.is_empty())
                || (ty.name == Seal::TYPE_NAME && (ty.is_event() || used.contains(&ty.id)))
            {
                ty.name.insert_str(0, "damaged.");
            }
        }
        metadata.types.retain(|ty| ty.name != Seal::TYPE_NAME);
        if !is_rewritten(&metadata) {
            metadata.attributes.push((REWRITTEN.into(), "true".into()));
        }
        metadata
    }

    /// The plain type inside a simple type that a field holds inline. Their bytes are the same, and
    /// whether the JDK can read the simple type there depends on the order of its ids.
    fn unwrapped(&self, field: &Field) -> Option<u64> {
        let ty = &self.source.types[*self.shapes.indexes.get(&field.type_id)? as usize];
        let [inner] = &ty.fields[..] else { return None };
        (ty.simple && !field.pooled && !inner.pooled && !inner.array).then_some(inner.type_id)
    }

    pub fn id(&self, source_id: u64, side: usize) -> Option<u64> {
        Some(self.ids[*self.shapes.indexes.get(&source_id)? as usize][side])
    }
}

pub(super) fn is_rewritten(metadata: &Metadata) -> bool {
    metadata.attributes.iter().any(|(name, _)| name == REWRITTEN)
}

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    name: String,
    /// Two class loaders may each declare an event of one name.
    namesakes_before: usize,
    /// For a pool, a digest of all the types that its entries could hold.
    layout: Option<u64>,
}

#[derive(Default)]
pub(super) struct Registry {
    ids: HashMap<Identity, [u64; 2]>,
    taken: HashSet<u64>,
    new_ids: u64,
    recent: Vec<Arc<Types>>,
    /// One declaration of each event type that was seen.
    pub events: Vec<Type>,
}

impl Registry {
    pub fn types(&mut self, chunk: &Chunk) -> Arc<Types> {
        let metadata = chunk.metadata();
        if let Some(types) = self.recent.iter().find(|types| types.source == *metadata) {
            return types.clone();
        }
        let shapes = Shapes::of(chunk);
        let identities = identities(metadata, &shapes);
        // Types keep their ids where they can, so these are claimed before any new one is made.
        let keeps: Vec<bool> = (metadata.types.iter().zip(&identities))
            .map(|(ty, identity)| {
                // Damaged metadata can give an event the id of a metadata record or a checkpoint.
                let is_reserved = ty.is_event() && ty.id <= CHECKPOINT_RECORD;
                !is_reserved && !self.ids.contains_key(identity) && self.taken.insert(ty.id)
            })
            .collect();
        let ids = (metadata.types.iter().zip(identities).zip(keeps))
            .map(|((ty, identity), keeps)| self.ids_of(ty, identity, keeps))
            .collect();
        let types = Arc::new(Types { source: metadata.clone(), shapes, ids });
        self.recent.truncate(CACHED - 1);
        self.recent.insert(0, types.clone());
        types
    }

    fn ids_of(&mut self, ty: &Type, identity: Identity, keeps_id: bool) -> [u64; 2] {
        if let Some(&ids) = self.ids.get(&identity) {
            return ids;
        }
        let first = if keeps_id { ty.id } else { self.new_id() };
        let ids = [first, if identity.layout.is_some() { self.new_id() } else { first }];
        self.ids.insert(identity, ids);
        self.events.extend(ty.is_event().then(|| ty.clone()));
        ids
    }

    fn new_id(&mut self) -> u64 {
        while !self.taken.insert(FIRST_NEW_ID + self.new_ids) {
            self.new_ids += 1;
        }
        FIRST_NEW_ID + self.new_ids
    }
}

fn identities(metadata: &Metadata, shapes: &Shapes) -> Vec<Identity> {
    let mut has_pool = vec![false; metadata.types.len()];
    for member in shapes.members.iter().flatten() {
        if let Step::Key(Key { pool, .. }) | Step::Text(pool) = member.step {
            has_pool[pool as usize] = true;
        }
    }
    let layout = digest_of_values(metadata, shapes);
    let mut counts = HashMap::<&str, usize>::default();
    let mut identities = Vec::new();
    for (ty, has_pool) in metadata.types.iter().zip(has_pool) {
        let count = counts.entry(&ty.name).or_default();
        let layout = (has_pool && !ty.is_event()).then_some(layout);
        identities.push(Identity { name: ty.name.clone(), namesakes_before: *count, layout });
        *count += 1;
    }
    identities
}

/// The same whatever the ids and the order of the types.
fn digest_of_values(metadata: &Metadata, shapes: &Shapes) -> u64 {
    let name_of = |id| shapes.indexes.get(&id).map(|&index| &metadata.types[index as usize].name);
    let digest = |ty: &Type| {
        let mut hasher = DefaultHasher::new();
        (&ty.name, ty.simple).hash(&mut hasher);
        for field in &ty.fields {
            (&field.name, name_of(field.type_id), field.pooled, field.array).hash(&mut hasher);
            field.annotations.0.iter().for_each(|it| (&it.name, &it.values).hash(&mut hasher));
        }
        hasher.finish()
    };
    let values = metadata.types.iter().filter(|ty| ty.super_type.is_none());
    values.map(digest).fold(0, u64::wrapping_add)
}
