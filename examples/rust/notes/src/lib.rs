//! Notes that outlive a call: tools, a resource, a prompt and a question, on the key-value store.

use toolcell_sdk::kv::Bucket;
use toolcell_sdk::{Completing, Result, ask, changes, data, export, prompt, resource, tool};

fn notes() -> Result<Bucket> {
    Bucket::open("notes")
}

/// Saves a note, and gives its number.
#[tool(open_world = false, destructive = false)]
fn add(text: &str) -> Result<u64> {
    let number = Bucket::open("counters")?.increment("notes", 1)?;
    notes()?.set(&number.to_string(), text)?;
    Ok(number)
}

#[data]
struct Note {
    number: u64,
    text: String,
}

/// Gives every note, oldest first.
#[tool(read_only, open_world = false)]
fn list() -> Result<Vec<Note>> {
    let mut all = Vec::new();
    for key in notes()?.keys()? {
        let number = key.parse()?;
        all.extend(note(number)?.map(|text| Note { number, text }));
    }
    all.sort_by_key(|note| note.number);
    Ok(all)
}

#[data]
struct Confirmation {
    /// Delete the note
    sure: bool,
}

/// Deletes a note, once the user agrees.
#[tool(destructive, open_world = false)]
fn delete(number: u64) -> Result<&'static str> {
    let text = note(number)?.ok_or("there is no such note")?;
    let Confirmation { sure } = ask::form("sure", &format!("Delete \"{text}\"?"))?.accepted()?;
    if !sure {
        return Ok("Kept.");
    }
    notes()?.delete(&number.to_string())?;
    changes::resource_updated(&format!("notes://{number}"));
    Ok("Deleted.")
}

/// One note.
#[resource(uri = "notes://{number}", mime_type = "text/plain")]
fn note(#[complete(numbers)] number: u64) -> Result<Option<String>> {
    Ok(notes()?.get(&number.to_string())?.map(String::from_utf8).transpose()?)
}

fn numbers(typed: &Completing) -> Vec<String> {
    typed.among(notes().and_then(|notes| notes.keys()).unwrap_or_default())
}

/// Asks for a summary of all notes.
#[prompt]
fn summarise() -> Result<String> {
    let lines: String = list()?.iter().map(|note| format!("\n- {}", note.text)).collect();
    Ok(format!("Summarise these notes:{lines}"))
}

export!(add, list, delete, note, summarise);

#[test]
fn a_note_is_deleted_only_once_the_user_agrees() {
    let number = add("milk").unwrap();
    assert!(delete(number).unwrap_err().is_input_required());
    assert_eq!(summarise().unwrap(), "Summarise these notes:\n- milk");
    toolcell_sdk::testing::fill_in("sure", toolcell_sdk::serde_json::json!({ "sure": true }));
    assert_eq!(delete(number).unwrap(), "Deleted.");
    assert!(list().unwrap().is_empty());
}
