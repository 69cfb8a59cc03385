//! Who may read a new file.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// Creates a file that allows only what all of `models` do, with the owner and group of the first where that is
/// possible. Without models, it is made like any other.
#[cfg(unix)]
pub fn create_like(path: &Path, models: &[Metadata]) -> io::Result<File> {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};

    const OWNER: u32 = 0o700;
    const GROUP: u32 = 0o070;
    let Some(first) = models.first() else { return File::create_new(path) };
    let mut mode = models.iter().fold(0o777, |mode, model| mode & model.mode());
    let file = File::options().write(true).create_new(true).mode(mode & OWNER).open(path)?;
    // Only the superuser can give a file away.
    let _ = fchown(&file, Some(first.uid()), None);
    if fchown(&file, None, Some(first.gid())).is_err() {
        // The file has another group, which gets no more than everyone else.
        mode &= !GROUP | mode << 3;
    }
    // Some file systems have no permissions to set.
    let _ = file.set_permissions(Permissions::from_mode(mode));
    Ok(file)
}

/// Creates a file, which inherits its folder's permissions.
#[cfg(not(unix))]
pub fn create_like(path: &Path, _models: &[Metadata]) -> io::Result<File> {
    File::create_new(path)
}
