name: bao
version: "0.2.0"
purpose: Gaussian likelihood of BAO distances
interface: sniagp_bao.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence. The data keep their authors' terms; see sniagp/data/files/NOTICE.md
cite:
    - DESI Collaboration 2025, arXiv:2503.14738 and 2503.14739
assumptions:
    - Gaussian errors
explanation: >
    Compares distances in units of the sound horizon with DESI DR2 or with your own table. The distances may
    come from any module, and rs_zdrag from distances with radiation = T, from camb or from the values file.

params:
    dataset:
        meaning: desi_dr2 (the default), or custom for data_file
        type: str
        default:
    data_file:
        meaning: Columns z, value and quantity (DV_over_rs, DM_over_rs, DH_over_rs, DA_over_rs, rs_over_DV, Hz_rs or F_AP), and perhaps error or variance, and corr. Without a header, rows of z, value, perhaps an error, and quantity
        type: str
        default:
    covmat_file:
        meaning: Its covariance, needed unless the table has errors
        type: str
        default:
    covmat_kind:
        meaning: What covmat_file holds - total or inverse
        type: str
        default: total
    z_min:
        meaning: The lowest redshift kept
        type: real
        default: 0.0
    z_max:
        meaning: The highest redshift kept
        type: real
        default: .inf
    check_fit:
        meaning: Refuse your own files if their values or errors look wrong
        type: bool
        default: true
    like_name:
        meaning: The name of the likelihood in the block
        type: str
        default: bao
    allow_overlap:
        meaning: Accept data that another module of the pipeline seems to count too
        type: bool
        default: false

inputs:
    distances:
        z:
            meaning: Redshift, increasing, reaching the data
            type: real 1d
            default:
        d_m:
            meaning: Transverse comoving distance, Mpc
            type: real 1d
            default:
        h:
            meaning: H / c, 1/Mpc
            type: real 1d
            default:
        rs_zdrag:
            meaning: The sound horizon at the drag epoch, Mpc; not needed for F_AP alone
            type: real
            default:

outputs:
    likelihoods:
        <like_name>_like:
            meaning: ln L = -(chi2 + log_det) / 2
            type: real
    data_vector:
        <like_name>_chi2:
            meaning: Chi-square
            type: real
        <like_name>_log_det:
            meaning: Log-determinant of the covariance
            type: real
        <like_name>_n:
            meaning: Rows used
            type: int
