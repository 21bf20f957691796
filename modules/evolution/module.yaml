name: evolution
version: "0.2.0"
purpose: Tests whether supernova luminosity drifts with redshift
interface: sniagp_evolution.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence
cite:
    - Rana 2025, arXiv:2509.19494
assumptions:
    - The drift is an offset plus a squared-exponential Gaussian process
explanation: >
    Fits Delta M(z) = magnitude - m_fiducial - mu(z), where positive is fainter, against any module's
    distances. Run it with the test sampler. docs/evolution.md has the method.

params:
    dataset:
        meaning: One of pantheon_plus, pantheon, des_dovekie, union3, or custom for your own files
        type: str
        default: pantheon_plus
    z_min:
        meaning: Keep z above this. By default 0.01 for pantheon_plus, 0.023 for pantheon, otherwise 0
        type: real
        default:
    z_max:
        meaning: Keep z below this
        type: real
        default: .inf
    selection:
        meaning: all, or spectroscopic for the rows with TYPE = 1
        type: str
        default: all
    exclude_surveys:
        meaning: Surveys to leave out, by name (such as FOUND) or IDSURVEY value
        type: str
        default:
    exclude_names:
        meaning: Names of supernovae to leave out
        type: str
        default:
    data_file:
        meaning: The table. Needed for custom; replaces a built-in release's
        type: str
        default:
    covmat_file:
        meaning: The matrix. Replaces a built-in release's; without one, custom uses the error column
        type: str
        default:
    covmat_kind:
        meaning: What covmat_file holds, required with it - total, systematic (the error column is added) or inverse
        type: str
        default:
    columns:
        meaning: Names, in order, for a data_file with no header; later columns are ignored
        type: str
        default:
    check_fit:
        meaning: Refuse your own files if no smooth curve in redshift fits them
        type: bool
        default: true
    metadata_file:
        meaning: More columns, joined on the supernova's name
        type: str
        default:
    z_column:
        meaning: The Hubble-diagram redshift. By default zHD, zCMB or z
        type: str
        default:
    zhel_column:
        meaning: The heliocentric redshift. By default zHEL, or z_column if there is none
        type: str
        default:
    mag_column:
        meaning: The standardised magnitude or distance modulus. By default m_b_corr, MU or mb
        type: str
        default:
    error_column:
        meaning: Its error. By default the usual name for mag_column, such as MUERR or dmb
        type: str
        default:
    m_fiducial:
        meaning: By default -19.253, or 0 for distance moduli
        type: real
        default:
    baseline_covariance:
        meaning: Include chronometer_gp's covariance. False gives errors that are too small
        type: bool
        default: true
    hyperparameters:
        meaning: marginalise integrates over the amplitude and length of the Gaussian process; maximum uses the best ones
        type: str
        default: marginalise

inputs:
    distances:
        z:
            meaning: Redshift, increasing, reaching the data
            type: real 1d
            default:
        d_a:
            meaning: Angular diameter distance, Mpc
            type: real 1d
            default:
    chronometer_gp:
        mu_covariance:
            meaning: The baseline's covariance, if there is one
            type: real 2d
            default:
        mu_extra_covariance:
            meaning: Further scatter of the baseline, for the mocks behind p_value
            type: real 2d
            default:

outputs:
    evolution:
        z:
            meaning: Redshifts of the curves
            type: real 1d
        delta_m:
            meaning: Delta M, mag
            type: real 1d
        delta_m_error:
            meaning: Its error
            type: real 1d
        shape_error:
            meaning: The error of delta_m - offset
            type: real 1d
        slope:
            meaning: d Delta M / dz
            type: real 1d
        slope_error:
            meaning: Its error
            type: real 1d
        offset:
            meaning: A constant, fitted alone
            type: real
        offset_error:
            meaning: Its error
            type: real
        linear_slope:
            meaning: The slope of a straight line
            type: real
        linear_slope_error:
            meaning: Its error
            type: real
        log_bayes:
            meaning: ln of the Bayes factor of the Gaussian process over a constant
            type: real
        p_value:
            meaning: Share of constant-luminosity mocks with a larger log_bayes
            type: real
        n:
            meaning: Rows used
            type: int
        m_fiducial:
            meaning: The value used
            type: real
        sample:
            meaning: The sample's name
            type: str
        baseline_covariance:
            meaning: 1 if one was included, else 0
            type: int
        data_z:
            meaning: Each row's redshift
            type: real 1d
        data_mu:
            meaning: Its magnitude less m_fiducial
            type: real 1d
        data_error:
            meaning: Its error
            type: real 1d
        residual:
            meaning: Its Delta M
            type: real 1d
        bin_z:
            meaning: Redshifts of bins
            type: real 1d
        bin_residual:
            meaning: Delta M in each, against the mean baseline
            type: real 1d
        bin_error:
            meaning: Its error, without the baseline's
            type: real 1d
