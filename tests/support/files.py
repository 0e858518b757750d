"""Small label maps, written as participants' programs write them."""

import gzip
import io
import tarfile
import zipfile

import nibabel
import numpy as np

SHAPE = (24, 20, 12)
AFFINE = np.array([[-0.9, 0, 0, 10], [0, -1.1, 0, 239], [0, 0, 2, -30], [0, 0, 0, 1]])


def label_array(seed=0, shift=0):
    """Labels 1, 2 and 3 with no symmetry, so that a flip or a wrong pairing changes a score."""
    labels = np.zeros(SHAPE, np.uint8)
    labels[3 + shift : 12 + seed, 2:11, 1:8] = 2
    labels[4 + shift : 9, 4 : 8 + seed, 2:6] = 1
    labels[5:8, 5 + shift : 8, 3 : 5 + seed] = 3
    labels[19:22, 15:18, 9 : 10 + shift] = 3
    return labels


def image(voxels, affine=AFFINE, kind=nibabel.Nifti1Image, qform=1, sform=1):
    made = kind(voxels, affine, dtype=voxels.dtype)
    made.set_qform(affine if qform else None, code=qform)
    made.set_sform(affine if sform else None, code=sform)
    return made


def pack(made):
    return gzip.compress(made if isinstance(made, bytes) else made.to_bytes(), 1, mtime=0)


def nifti(voxels, affine=AFFINE, **options):
    return pack(image(voxels, affine, **options))


def with_header(content, **fields):
    """A gzipped NIfTI-1 with header fields overwritten and its voxels untouched."""
    raw = gzip.decompress(content)
    header = nibabel.Nifti1Header(raw[:348], check=False)
    for name, value in fields.items():
        header[name] = value
    return pack(header.binaryblock + raw[348:])


def metaimage(voxels, folder, affine=AFFINE, compress=True):
    import SimpleITK

    (folder / "made.nii.gz").write_bytes(nifti(voxels, affine))
    read = SimpleITK.ReadImage(str(folder / "made.nii.gz"))
    SimpleITK.WriteImage(read, str(folder / "made.mha"), compress)
    return (folder / "made.mha").read_bytes()


def write_folder(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, compression="", form=tarfile.PAX_FORMAT):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}", format=form) as archive:
        for name, content in files.items():
            entry = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def codes(findings):
    return [finding.code for finding in findings]
