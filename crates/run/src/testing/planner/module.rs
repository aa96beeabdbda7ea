//! The blocks of a root module, by the names that expressions call them.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl_edit::structure::{Attribute, Block, BlockLabel, Body, Structure};

type NamedBlocks = Vec<(String, Rc<Block>)>;

thread_local! {
    /// By a file's text. Parsing is slow in a debug build, and most files are the same in every plan.
    static PARSED: RefCell<HashMap<String, NamedBlocks>> = RefCell::default();
}

pub struct Module {
    pub directory: PathBuf,
    /// Such as `aws_vpc.main`, `data.aws_vpc.main`, `var.x`, `local.x`, `output.x`, `provider.aws` or `backend`.
    pub blocks: BTreeMap<String, Rc<Block>>,
}

impl Module {
    pub fn load(directory: &Path) -> Self {
        let entries = fs_err::read_dir(directory).into_iter().flatten();
        let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|extension| extension == "tf"));
        files.sort_by_key(|file| file.to_string_lossy().ends_with("override.tf"));
        let mut blocks = BTreeMap::new();
        for file in files {
            let text = fs_err::read_to_string(file).unwrap();
            let named =
                PARSED.with_borrow_mut(|all| all.entry(text).or_insert_with_key(|it| parse(it)).clone());
            for (name, block) in named {
                let merged = match blocks.remove(&name) {
                    Some(original) if name != "backend" => {
                        Rc::new(overridden(Rc::unwrap_or_clone(original), &block))
                    }
                    _ => block,
                };
                blocks.insert(name, merged);
            }
        }
        Self { directory: directory.to_owned(), blocks }
    }

    /// The `from` or the `to` of a `moved` or a `removed` block.
    pub fn address_in(&self, block: &str, attribute: &str) -> String {
        self.blocks[block].body.get_attribute(attribute).unwrap().value.to_string().trim().to_owned()
    }

    pub fn names_of<'a>(&'a self, ident: &'a str) -> impl Iterator<Item = &'a str> {
        self.blocks.iter().filter(move |(_, block)| block.has_ident(ident)).map(|(name, _)| name.as_str())
    }
}

fn parse(text: &str) -> NamedBlocks {
    let mut named = Vec::new();
    for block in text.parse::<Body>().unwrap().into_blocks() {
        let labels = block.labels.iter().map(BlockLabel::as_str).collect::<Vec<_>>().join(".");
        match block.ident.as_str() {
            "resource" => named.push((labels, block)),
            "variable" => named.push((format!("var.{labels}"), block)),
            "data" | "output" | "provider" => {
                named.push((format!("{}.{labels}", block.ident.as_str()), block));
            }
            "moved" | "removed" => named.push((block.body.to_string(), block)),
            "terraform" => {
                named.extend(block.body.get_blocks("backend").map(|it| ("backend".to_owned(), it.clone())));
            }
            "locals" => {
                for local in block.body.attributes() {
                    let value = Attribute::new(hcl_edit::Ident::new("value"), local.value.clone());
                    let block = Block::builder(block.ident.clone()).attribute(value).build();
                    named.push((format!("local.{}", local.key.as_str()), block));
                }
            }
            // The fake cloud holds nothing that Terraform did not create, and a check only warns.
            "import" | "check" => {}
            other => panic!("the fake Terraform does not know `{other}` blocks"),
        }
    }
    named.into_iter().map(|(name, block)| (name, Rc::new(block))).collect()
}

fn overridden(mut original: Block, overriding: &Block) -> Block {
    for structure in &overriding.body {
        match structure {
            Structure::Attribute(it) => drop(original.body.remove_attribute(&it.key)),
            Structure::Block(it) => drop(original.body.remove_blocks(&it.ident)),
        }
    }
    original.body.extend(overriding.body.iter().cloned());
    original
}
